"""Rate limits and lifetime quotas. Both count rows, for one caller of one model."""

import asyncio
import logging
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from limits.aio.storage import MemoryStorage, RedisStorage
from limits.aio.strategies import SlidingWindowCounterRateLimiter
from limits.errors import ConfigurationError, StorageError

from privreg.errors import InputError
from privreg.serving.callers import Caller
from privreg.serving.refusal import RefusedError

_DAY = 86_400
_LIFETIME = 36_500 * _DAY
_SECONDS_FOR_REDIS = 2
_log = logging.getLogger(__name__)


def _open_redis(url: str) -> RedisStorage:
    try:
        return RedisStorage(url, wrap_exceptions=True, implementation="redispy", key_prefix="privreg")
    except ValueError, ConfigurationError:
        # The address may hold a password.
        raise InputError("the Redis address must be redis://HOST:PORT/DB or rediss://HOST:PORT/DB") from None


class Allowance:
    def __init__(self, model: str, redis: str | None = None) -> None:
        self._model, self._reachable = model, True
        self._counts = MemoryStorage() if redis is None else _open_redis(redis)
        self._rates = SlidingWindowCounterRateLimiter(self._counts)

    @asynccontextmanager
    async def _counting(self) -> AsyncIterator[None]:
        """What cannot be counted is not answered."""
        try:
            async with asyncio.timeout(_SECONDS_FOR_REDIS):
                yield
        except (StorageError, OSError) as error:
            if self._reachable:
                cause = error.storage_error if isinstance(error, StorageError) else error
                _log.error("refusing every request: Redis gave %s", type(cause).__name__)
            self._reachable = False
            raise RefusedError(503, "Redis cannot be used, so rows cannot be counted", {"Retry-After": "5"}) from None
        self._reachable = True

    async def check(self) -> None:
        async with self._counting():
            await self._counts.incr("probe", 1)

    async def _seconds_until_room(self, caller: Caller, rows: int) -> int:
        """The limiter counts this period's rows, and a share of the last period's that shrinks evenly."""
        period, room = caller.limit.get_expiry(), caller.limit.amount - rows
        key = caller.limit.key_for(self._model, caller.name)
        last, last_ends, this, this_ends = await self._counts.get_sliding_window(key, period)
        if this > room:
            return max(1, math.ceil(this_ends - room / this * period))
        return max(1, math.ceil(last_ends - (room - this) / max(last, 1) * period))

    async def spend(self, caller: Caller, rows: int) -> None:
        """Count all the rows, or refuse them all."""
        if rows > caller.limit.amount:
            raise RefusedError(
                413, f"{rows} rows are more than your rate of {caller.limit} allows. Send fewer at once."
            )
        async with self._counting():
            if not await self._rates.hit(caller.limit, self._model, caller.name, cost=rows):
                wait = await self._seconds_until_room(caller, rows)
                raise RefusedError(429, f"over your rate, in rows, of {caller.limit}", {"Retry-After": str(wait)})
            # The key does not hold the quota, so setting or changing one keeps the count.
            key = f"quota/{self._model}/{caller.name}"
            spent = await self._counts.incr(key, _LIFETIME, rows)
            if caller.quota is not None and spent > caller.quota:
                left = max(0, caller.quota - await self._counts.incr(key, _LIFETIME, -rows))
                message = f"your lifetime quota of {caller.quota} rows has {left} left. Only the operator can raise it."
                raise RefusedError(429, message, {"Retry-After": str(_DAY)})
