"""The command that looks for a profile."""

from privreg.cli.answers import Commands

app = Commands()
