"""A verdict and its bundle as text that any registry can hold: base64 of gzip of `{"bundle": ..., "verdict": ...}`."""

import base64
import json
import textwrap
import zlib
from collections.abc import Iterable, Mapping

from privreg.contracts.document import canonical
from privreg.registry.base import Entry

_GZIP = 31
_MOST_BYTES = 16 * 2**20


def pack(entry: Entry, prefix: str, width: int) -> dict[str, str]:
    """Values of at most `width` characters, under the keys PREFIX000, PREFIX001 and so on."""
    data = canonical({"verdict": entry.verdict.decode(), "bundle": entry.bundle.decode()})
    text = base64.b64encode(zlib.compress(data, wbits=_GZIP)).decode()
    return {f"{prefix}{number:03}": part for number, part in enumerate(textwrap.wrap(text, width))}


def unpack(packed: Iterable[tuple[Mapping[str, str], str]]) -> list[Entry]:
    """The entries among these (values, prefix) pairs. One that is cut short or is someone's junk is left out."""
    entries = []
    for values, prefix in packed:
        try:
            # By length first, since part 1000 follows part 999.
            keys = sorted((key for key in values if key.startswith(prefix)), key=lambda key: (len(key), key))
            text = "".join(values[key] for key in keys)
            inflater = zlib.decompressobj(_GZIP)
            fields = json.loads(inflater.decompress(base64.b64decode(text), _MOST_BYTES))
            entries.append(Entry(fields["verdict"].encode(), fields["bundle"].encode()))
        except ValueError, zlib.error, KeyError, TypeError, AttributeError, RecursionError:
            continue
    return entries
