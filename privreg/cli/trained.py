"""Commands for models that are already trained."""

from privreg.cli.answers import Commands

app = Commands()
