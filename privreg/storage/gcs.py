"""Google Cloud Storage, through Google's client, which finds the endpoint and credentials in its usual places."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from google.api_core import exceptions
from google.auth.exceptions import GoogleAuthError
from google.cloud.storage import Client as GoogleClient
from google.cloud.storage.exceptions import DataCorruption
from google.cloud.storage.retry import DEFAULT_RETRY
from requests import RequestException

from privreg.storage.store import CONNECT_SECONDS, READ_SECONDS, StoreFailure, denied, no_bucket

RETRY_SECONDS = 15
_UPLOAD_BYTES = 1 << 24
"""How much of a large upload the client holds in memory."""
_SLOWEST_BYTES_A_SECOND = 1 << 16
_CREDENTIALS = "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS."
_ENDPOINT = "Check the network, and STORAGE_EMULATOR_HOST if it is set."


@contextmanager
def _explained(bucket: str = "") -> Iterator[None]:
    try:
        yield
    except exceptions.NotFound as error:
        raise no_bucket(bucket) from error
    except (exceptions.Unauthorized, exceptions.Forbidden) as error:
        raise denied(error.code, _CREDENTIALS) from error
    except exceptions.GoogleAPICallError as error:
        raise StoreFailure(f"the store answered {error.code}", _ENDPOINT) from error
    except GoogleAuthError as error:
        raise StoreFailure("no usable Google credentials were found", _CREDENTIALS) from error
    except exceptions.RetryError as error:
        last = getattr(error.cause, "response", None)
        problem = "the store did not answer" if last is None else f"the store kept answering {last.status_code}"
        raise StoreFailure(problem, _ENDPOINT) from error
    except RequestException as error:
        raise StoreFailure("the store did not answer", _ENDPOINT) from error
    except DataCorruption as error:
        raise StoreFailure("the bytes were damaged on the way", "Try again.") from error


def _limits(sending: int = 0) -> dict[str, Any]:
    """The client sends a request's whole body under the limit for connecting, so that grows with the body."""
    extra = min(sending, _UPLOAD_BYTES) / _SLOWEST_BYTES_A_SECOND
    return {
        "timeout": (CONNECT_SECONDS + extra, READ_SECONDS),
        "retry": DEFAULT_RETRY.with_timeout(RETRY_SECONDS + extra),
    }


class Client:
    def __init__(self) -> None:
        self.limits = _limits()
        with _explained():
            self.gcs = GoogleClient(project=None, extra_headers={"Cache-Control": "no-cache, no-store"})

    def has(self, bucket: str, key: str) -> bool:
        with _explained(bucket):
            if self.gcs.bucket(bucket).blob(key).exists(**self.limits):
                return True
            # A missing bucket gives an object the same 404. Only a listing tells them apart.
            list(self.gcs.list_blobs(bucket, prefix=key, max_results=1, **self.limits))
        return False

    def download(self, bucket: str, key: str, into: BinaryIO) -> bool:
        """By generation: asked by name alone, Google may serve a public object as it was an hour ago."""
        with _explained(bucket), suppress(exceptions.NotFound):
            if live := self.gcs.bucket(bucket).get_blob(key, **self.limits):
                live.bucket.blob(key, generation=live.generation).download_to_file(into, **self.limits)
                return True
        if self.has(bucket, key):
            raise StoreFailure("it was replaced meanwhile", "Try again.")
        return False

    def upload(self, bucket: str, key: str, data: BinaryIO, *, once: bool) -> bool:
        blob, generation = self.gcs.bucket(bucket).blob(key, chunk_size=_UPLOAD_BYTES), 0 if once else None
        size = data.seek(0, os.SEEK_END)
        with _explained(bucket):
            try:
                blob.upload_from_file(data, rewind=True, size=size, if_generation_match=generation, **_limits(size))
            except exceptions.PreconditionFailed:
                if not once:
                    raise
                return False
        return True

    def children(self, bucket: str, prefix: str) -> list[str]:
        with _explained(bucket):
            listing = self.gcs.list_blobs(bucket, prefix=prefix, delimiter="/", **self.limits)
            keys = [blob.name for blob in listing]
            return [*keys, *listing.prefixes]

    def delete(self, bucket: str, key: str) -> None:
        with _explained(bucket), suppress(exceptions.NotFound):
            self.gcs.bucket(bucket).blob(key).delete(**self.limits)
