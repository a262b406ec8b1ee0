"""The code blocks of the README and docs/, and a way to run their commands as a shell would."""

import shlex
from functools import cache

from markdown_it import MarkdownIt
from support import REPOSITORY
from typer.testing import CliRunner

from privreg.cli.main import app
from privreg.errors import NotApprovedError

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md"), *REPOSITORY.glob("examples/*/README.md")])


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse((REPOSITORY / page).read_text())


def inline(page, *kinds):
    return [child for token in tokens(page) for child in token.children or [] if child.type in kinds]


def blocks(page, *languages):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info in languages]


def commands(block):
    """The arguments of each privreg command in a shell block."""
    text = block.replace("\\\n", " ").replace("&&", "\n").replace("$(", "\n")
    lines = [line.strip().rstrip(")&") for line in text.splitlines()]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("privreg ")]


def follow(page, block=0, exits=(0,), **instead):
    """Run a block's commands here, saying yes when asked. `instead` replaces words. Returns what each printed."""
    printed = []
    for command in commands(blocks(page, "sh", "bash")[block]):
        for word, other in instead.items():
            command = [part.replace(word, other) for part in command]
        result = CliRunner().invoke(app, command, input="y\n")
        if isinstance(result.exception, NotApprovedError):
            result.exit_code = result.exception.exit_code
        assert result.exit_code in exits, f"{command}: {result.output} {result.exception!r}"
        printed.append(result.stdout)
    assert printed
    return printed
