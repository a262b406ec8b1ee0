"""Budgets that are too loose to mean much."""

from privreg.errors import InputError

LARGE_EPSILON = 10.0


def require_small_delta(delta: float, rows: int) -> None:
    """Refuse a delta of 1/n or more, which publishing one whole record at random would meet."""
    if not (rows > 0 and 0 <= delta < 1 / rows):
        raise InputError(
            f"delta is {delta:g}, which is not below 1/n for n training rows: it would allow publishing a whole record",
            "Choose a delta well below one over the number of training rows.",
        )


def flag_large_epsilon(epsilon: float) -> str | None:
    """The sentence to show beside an epsilon above 10."""
    if epsilon <= LARGE_EPSILON:
        return None
    return f"epsilon is {epsilon:g}: above {LARGE_EPSILON:g}, the formal guarantee rules out almost no attack"
