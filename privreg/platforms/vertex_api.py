"""Vertex AI's generated clients. Its high-level ones create buckets and grant roles, which we must not."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from privreg.errors import InputError, RunError

TIMEOUT = 60


def is_transient(error: BaseException | None) -> bool:
    """Google's own list leaves out 502, 504 and a read that times out."""
    from google.api_core.exceptions import ServerError
    from google.api_core.retry import if_transient_error
    from requests import Timeout

    return isinstance(error, Exception) and (isinstance(error, ServerError | Timeout) or if_transient_error(error))


def patiently(seconds: float) -> dict[str, Any]:
    """Options for a call that is safe to repeat, for up to `seconds`."""
    from google.api_core.retry import Retry

    return {"timeout": TIMEOUT, "retry": Retry(is_transient, initial=0.25, timeout=seconds)}


@contextmanager
def vertex_client(service: str, endpoint: str) -> Iterator[Any]:
    """A client for `service`, such as "PipelineService". Its errors leave the block as `RunError`."""
    try:
        from google.cloud import aiplatform_v1
    except ImportError as error:
        raise InputError("Vertex AI needs its client", "Install privreg with the `vertex` extra.") from error
    from google.api_core.exceptions import GoogleAPIError
    from google.auth.credentials import AnonymousCredentials
    from google.auth.exceptions import GoogleAuthError
    from google.protobuf.json_format import ParseError
    from requests import RequestException

    # A token is never sent in the clear.
    credentials = AnonymousCredentials() if endpoint.startswith("http://") else None
    try:
        with getattr(aiplatform_v1, f"{service}Client")(
            transport="rest", credentials=credentials, client_options={"api_endpoint": endpoint}
        ) as client:
            yield client
    except (GoogleAPIError, GoogleAuthError, RequestException) as error:
        raise RunError(f"Vertex AI at {endpoint}: {error}") from error
    except ParseError as error:
        raise RunError(f"{endpoint}: answers, but not as Vertex AI", "Check cluster.vertex.endpoint.") from error
