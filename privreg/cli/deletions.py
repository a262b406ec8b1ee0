"""Commands about the records that models were trained on."""

from privreg.cli.answers import Commands

app = Commands()
