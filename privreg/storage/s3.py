"""S3 and servers like it, through boto3, which finds the endpoint and credentials in its usual places."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, BinaryIO

import boto3
from botocore import exceptions
from botocore.config import Config
from urllib3.exceptions import HTTPError

from privreg.storage.store import CONNECT_SECONDS, READ_SECONDS, StoreFailure, denied, no_bucket

ATTEMPTS = 4
_CREDENTIALS = "Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
_ENDPOINT = "Check the network, and AWS_ENDPOINT_URL_S3 if the server is not Amazon's."


@contextmanager
def _explained(bucket: str = "", *, expect: str | None = None) -> Iterator[None]:
    """Leave the block quietly on the error code `expect`, and explain any other."""
    try:
        yield
    except exceptions.ClientError as error:
        code = error.response["Error"].get("Code", "no code")
        if code == expect:
            return
        if code == "NoSuchBucket":
            raise no_bucket(bucket) from error
        if code == "EntityTooLarge":
            raise StoreFailure("it is too large for one upload, which Amazon S3 limits to 5 GB", "") from error
        # An expired session is a 400.
        if code == "ExpiredToken" or error.response["ResponseMetadata"].get("HTTPStatusCode") in (401, 403):
            raise denied(code, _CREDENTIALS) from error
        raise StoreFailure(f"the store answered {code}", _ENDPOINT) from error
    except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError, exceptions.ProfileNotFound) as error:
        raise StoreFailure("no S3 credentials were found", _CREDENTIALS) from error
    # botocore does not wrap a TLS error in the middle of a download.
    except (exceptions.ConnectionError, exceptions.HTTPClientError, HTTPError) as error:
        raise StoreFailure("the store did not answer", _ENDPOINT) from error
    except (exceptions.BotoCoreError, ValueError) as error:
        raise StoreFailure(f"the S3 client stopped ({type(error).__name__})", f"{_ENDPOINT} {_CREDENTIALS}") from error


def _after_conflict(response: Any, attempts: int, **_: Any) -> float | None:
    """Seconds to wait before another try. S3 answers 409 to a write that overlaps another, and asks for one."""
    conflict = response and response[1].get("Error", {}).get("Code") == "ConditionalRequestConflict"
    return 0.25 * attempts if conflict and attempts < ATTEMPTS else None


class Client:
    def __init__(self) -> None:
        # The standard retries cover InternalError, which SeaweedFS gives to some losers of a race.
        retries = {"mode": "standard", "total_max_attempts": ATTEMPTS}
        config = Config(connect_timeout=CONNECT_SECONDS, read_timeout=READ_SECONDS, retries=retries)
        with _explained():
            self.s3 = boto3.Session().client("s3", config=config)
        self.s3.meta.events.register("needs-retry.s3.PutObject", _after_conflict)

    def has(self, bucket: str, key: str) -> bool:
        with _explained(bucket, expect="404"):
            try:
                self.s3.head_object(Bucket=bucket, Key=key)
            except exceptions.ClientError as error:
                # HEAD gives a bare status. A listing tells a missing bucket from a missing key, and explains a 400.
                if error.response["Error"].get("Code") in ("400", "404"):
                    with _explained(bucket):
                        # A directory bucket takes only prefixes that end in a slash.
                        self.s3.list_objects_v2(Bucket=bucket, Prefix=f"{key}/", MaxKeys=1)
                raise
            return True
        return False

    def download(self, bucket: str, key: str, into: BinaryIO) -> bool:
        with _explained(bucket, expect="NoSuchKey"):
            with closing(self.s3.get_object(Bucket=bucket, Key=key)["Body"]) as body:
                shutil.copyfileobj(body, into)
            return True
        return False

    def upload(self, bucket: str, key: str, data: BinaryIO, *, once: bool) -> bool:
        with _explained(bucket, expect="PreconditionFailed" if once else None):
            self.s3.put_object(Bucket=bucket, Key=key, Body=data, **({"IfNoneMatch": "*"} if once else {}))
            return True
        return False

    def children(self, bucket: str, prefix: str) -> list[str]:
        with _explained(bucket):
            pages = self.s3.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix, Delimiter="/")
            return list(pages.search("[Contents[].Key, CommonPrefixes[].Prefix][] | [?@]"))

    def delete(self, bucket: str, key: str) -> None:
        with _explained(bucket):
            self.s3.delete_object(Bucket=bucket, Key=key)
