"""A verdict for a pull request, a model card or a pipeline's UI: a Markdown summary, and scalar metrics."""

import re

from privreg.contracts.verdict import Decided, Verdict
from privreg.report import wording

# Punctuation that means nothing in Markdown where it stands: 0.5, the end of a clause, top-k, -1, input_noise.
_HARMLESS = r"(?<=\d)[.:](?=\d)|(?<=\D)[.:;](?= |$)|(?<=\d)[.;]$|(?<=[^\W_])[-_='](?=[^\W_])|-(?=\d)"


def _text(text: str) -> str:
    """Other punctuation becomes character references, so a user's text is never markup, a link or a table's edge."""

    def written(match: re.Match[str]) -> str:
        # Code hosts find @people and #issues after decoding, and a word joiner breaks those up.
        return match[1] or f"&#{ord(match[0])};" + "&#8288;" * (match[0] in "@#")

    return re.sub(rf"({_HARMLESS})|[^\w ,%()]|_", written, wording.printable(text).strip())


def _list(items: list[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _table(verdict: Decided) -> str:
    header, *lines = (
        "| " + " | ".join("**FAIL**" if cell == "FAIL" else _text(cell) for cell in row) + " |"
        for row in [wording.GATE_COLUMNS, *wording.gate_rows(verdict)]
    )
    return "\n".join([header, "|---|--:|--:|---|---|---|", *lines])


def _facts(verdict: Verdict) -> list[str]:
    facts = [f"Judged: {wording.moment(verdict.evaluated_at)}"]
    if isinstance(verdict, Decided):
        facts += [_text(f"{name}: {value}") for name, value in wording.facts(verdict).items()]
    digests = {"Model": verdict.candidate_model_sha256, "Verdict": verdict.digest()}
    return facts + [f"{name} SHA-256: `{digest}`" for name, digest in digests.items() if digest]


def summary(verdict: Verdict) -> str:
    """Its heading is of the second level, so that it can be pasted under another."""
    name = f" for {_text(verdict.model_name)}" if isinstance(verdict, Decided) and verdict.model_name else ""
    blocks = [
        f"## Privacy gate{name}: {wording.status(verdict.status)}",
        _text(wording.sentence(verdict)),
        _table(verdict) if isinstance(verdict, Decided) else _list(list(map(_text, verdict.reason.splitlines()))),
        "**Next:** " + " ".join(wording.next_steps(verdict)),
        _list([*map(_text, wording.notes(verdict)), *_facts(verdict)]),
        f"{wording.NO_PROOF} `{wording.VERIFY}`",
    ]
    return "\n\n".join(blocks) + "\n"


def metrics(verdict: Verdict) -> dict[str, float]:
    found = {"passed": float(verdict.status == "pass"), "self_attested": float(verdict.self_attested)}
    for name, gate in verdict.gates.items() if isinstance(verdict, Decided) else ():
        values = {f"{name}.figure": gate.figure, f"{name}.bound": gate.bound, f"{name}.limit": gate.limit}
        found |= {key: value for key, value in values.items() if value is not None}
    return found
