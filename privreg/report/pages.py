"""Rendering the pages in templates/. Each is one file that runs no script and makes no request."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from privreg.report import wording


def _visible(value: Any) -> Any:
    """Control characters could hide or reorder the text round a user's name."""
    return wording.printable(value) if type(value) is str else value


def _with_code(text: str) -> Markup:
    parts = enumerate(text.split("`"))
    return Markup().join(Markup("<code>{}</code>").format(part) if odd % 2 else escape(part) for odd, part in parts)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("privreg.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
    )
    environment.globals["wording"] = wording
    environment.filters["with_code"] = _with_code
    return environment


def render(template: str, **values: Any) -> bytes:
    return _environment().get_template(template).render(values).encode()
