"""What privreg needs of an object store, and how a store's failure is told."""

from typing import BinaryIO, Protocol

from privreg.errors import InputError

CONNECT_SECONDS = 5
READ_SECONDS = 20
"""How long a store may stay silent. A large transfer that keeps moving has no limit."""


class StoreError(InputError):
    """A store or a disk refused, failed or did not answer. That says nothing of whether a file is there."""


class StoreFailure(Exception):
    """What went wrong and its remedy. It quotes no client's message, which could hold a credential."""


def no_bucket(bucket: str) -> StoreFailure:
    return StoreFailure(f"there is no bucket {bucket}", "Check its name. privreg creates no bucket.")


def denied(code: object, remedy: str) -> StoreFailure:
    return StoreFailure(
        f"access was denied ({code})", f"{remedy} Reading needs get and list on the bucket, and writing needs create."
    )


class Store(Protocol):
    """Each call is a fresh request, and raises `StoreFailure` where it cannot give a sure answer."""

    def has(self, bucket: str, key: str) -> bool: ...

    def download(self, bucket: str, key: str, into: BinaryIO) -> bool:
        """False if there is no such object."""

    def upload(self, bucket: str, key: str, data: BinaryIO, *, once: bool) -> bool:
        """`data` is at its start. False if `once`, and the store's precondition found an object there."""

    def children(self, bucket: str, prefix: str) -> list[str]:
        """The keys directly under `prefix`, and the prefixes, which end in a slash."""

    def delete(self, bucket: str, key: str) -> None: ...
