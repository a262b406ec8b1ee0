"""What stands between a caller and the model: who it is, how much it has asked, and what its queries look like."""

import logging
import time

from prometheus_client import CollectorRegistry, Counter

from privreg.contracts.policy import check_not_expired
from privreg.errors import PolicyError
from privreg.serving.allowance import Allowance
from privreg.serving.callers import Caller, Callers
from privreg.serving.copies import CopyDetector
from privreg.serving.model import Rows
from privreg.serving.refusal import RefusedError
from privreg.serving.release import Release

_SECONDS_BETWEEN_WARNINGS = 60
_log = logging.getLogger(__name__)


class Guard:
    def __init__(self, release: Release, callers: Callers, redis: str | None = None) -> None:
        self.release, self.callers = release, callers
        self._allowance, self._detector = Allowance(release.name, redis), CopyDetector()
        self._quiet_until: dict[str, float] = {}
        self._expired = False
        self.metrics = CollectorRegistry()

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, ["model", "caller", *labels], namespace="privreg", registry=self.metrics)

        self._requests = counter("requests", "Requests that need a token, by HTTP status.", "status")
        self._rows = counter("rows", "Rows counted against the caller's limits.")
        self._alerts = counter("altered_copy_alerts", "Requests that completed a set of slightly altered copies.")
        # Prometheus sees no increase in a series that first appears at 1.
        for caller in callers.current().values():
            self._alerts.labels(release.name, caller.name)

    def check_current(self) -> None:
        try:
            check_not_expired(self.release.expires_on)
        except PolicyError as error:
            if not self._expired:
                _log.error("refusing every request: %s", error)
            self._expired = True
            raise RefusedError(503, f"the model's verdict expired on {self.release.expires_on}") from None

    async def check_ready(self) -> None:
        self.check_current()
        self.callers.current()
        await self._allowance.check()

    def authorise(self, caller: Caller, model: str) -> None:
        if model not in caller.models:
            raise RefusedError(403, "you may not use this model")

    async def admit(self, caller: Caller, rows: int) -> None:
        self.check_current()
        await self._allowance.spend(caller, rows)
        self._rows.labels(self.release.name, caller.name).inc(rows)

    def watch(self, caller: Caller, rows: Rows) -> None:
        found = self._detector.see(caller.name, self.release.model.vectors(rows))
        self._alerts.labels(self.release.name, caller.name).inc(found)
        if found and (now := time.monotonic()) >= self._quiet_until.get(caller.name, 0):
            self._quiet_until[caller.name] = now + _SECONDS_BETWEEN_WARNINGS
            _log.warning(
                "ALERT: %s is sending %s many slightly altered copies of inputs", caller.name, self.release.name
            )

    def record(self, caller: Caller | None, status: int) -> None:
        self._requests.labels(self.release.name, caller.name if caller else "", status).inc()
