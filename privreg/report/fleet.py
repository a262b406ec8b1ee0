"""The fleet page: how every model file in a registry stands."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from privreg.contracts.verdict import Verdict
from privreg.report.gates import nearest_limit


@dataclass(frozen=True)
class Standing:
    """One model file. All but its name and digest come from its newest trusted verdict, and are None without one."""

    name: str
    model_sha256: str | None
    refusal: str | None
    """Why `verify` refuses it."""
    approved: bool = False
    status: str | None = None
    self_attested: bool = False
    nearest_gate: str | None = None
    margin: float | None = None
    evaluated_at: str | None = None
    age_days: int | None = None

    @classmethod
    def of(cls, name: str, verdict: Verdict, refusal: str | None, now: datetime) -> Self:
        nearest = nearest_limit(verdict)
        return cls(
            name,
            verdict.candidate_model_sha256,
            refusal,
            approved=refusal is None,
            status=verdict.status,
            self_attested=verdict.self_attested,
            nearest_gate=nearest.title if nearest else None,
            margin=nearest.margin if nearest else None,
            evaluated_at=verdict.evaluated_at,
            age_days=max((now - datetime.fromisoformat(verdict.evaluated_at)).days, 0),
        )

    @property
    def status_text(self) -> str:
        return self.status or "no trusted verdict"

    @property
    def margin_text(self) -> str:
        return "" if self.margin is None else f"{self.margin:+.4f}"

    @property
    def age_text(self) -> str:
        return {None: "", 0: "under a day", 1: "1 day"}.get(self.age_days, f"{self.age_days} days")


def page(models: list[Standing], now: datetime) -> bytes:
    from privreg.report.pages import render

    return render("fleet.html", models=models, now=now.isoformat())
