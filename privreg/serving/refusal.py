"""How the server says no."""

from privreg.errors import PrivregError


class RefusedError(PrivregError):
    """A request gets this status, message and headers in place of an answer."""

    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.headers = status, headers or {}
