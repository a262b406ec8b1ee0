"""The parsers of signed files, on any input: each gives a faithful value, or its own error."""

import base64
import gzip
import json
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import signer
from test_forgeries import PIECES, places
from test_score_files import BOUND, HEADER

from privreg.contracts.attack import AttackRecord
from privreg.contracts.document import Document, canonical, load_object, parse
from privreg.contracts.policy import parse_policy
from privreg.contracts.profile import parse_profile
from privreg.contracts.replay import ReplayRecord
from privreg.contracts.scores import read_scores
from privreg.contracts.utility import UtilityV1
from privreg.contracts.verdict import parse_verdict
from privreg.errors import DocumentError, InsufficientDataError, SignatureError
from privreg.registry.base import Entry
from privreg.registry.packing import pack, unpack
from privreg.signing.trust import load_trust

scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()) | st.just(10**400)
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=3)
pieces = st.sampled_from([*PIECES, b"{", b"}", b'"a":', b"1", b"1e999", b"0", b"score_a"]) | st.binary(max_size=3)
junk = st.lists(pieces, max_size=8).map(b"".join)
PARSERS = {
    "verdict.json": parse_verdict,
    "evidence/policy.json": parse_policy,
    "evidence/candidate_profile.json": parse_profile,
    "evidence/candidate_replay.json": lambda data, name: parse(data, name, ReplayRecord),
    "evidence/candidate_attack.json": lambda data, name: parse(data, name, AttackRecord),
    "evidence/utility.json": lambda data, name: parse(data, name, UtilityV1),
}


def with_value(data, at, value):
    found = list(places(document := json.loads(data)))
    parent, key = found[at % len(found)]
    parent[key] = value
    return json.dumps(document, sort_keys=True, separators=(",", ":")).encode() + b"\n"


def as_given(value):
    """Unlike a dump, this keeps an optional field that was given its default."""
    if isinstance(value, Document):
        value = {name: getattr(value, name) for name in value.model_fields_set}
    if isinstance(value, dict):
        return {name: as_given(each) for name, each in value.items()}
    return list(map(as_given, value)) if isinstance(value, list) else value


@given(junk)
def test_any_bytes_are_a_canonical_object_or_refused(inside):
    with suppress(DocumentError):
        assert canonical(load_object(data := b'{"a":' + inside + b"}\n", "file")) == data


@pytest.mark.parametrize("name", PARSERS)
@settings(max_examples=40)
@given(st.integers(0, 10**6), values)
def test_a_document_with_any_value_is_refused_or_keeps_it(finished, name, at, value):
    data = with_value((finished.out / name).read_bytes(), at, value)
    with suppress(DocumentError):
        assert as_given(PARSERS[name](data, name)) == json.loads(data)


@given(st.integers(0, 20), values)
def test_a_bundle_with_any_value_never_vouches_for_other_bytes(signers, at, value):
    bundle = with_value(signer(signers.key("scorer")).sign(b"signed"), at, value)
    with pytest.raises(SignatureError):
        load_trust(signers.trust).verify(b"other", bundle, "scorer", "file")


@given(junk, junk, junk)
@example(b"", b"", b"")
def test_any_header_id_or_number_is_refused_or_read_as_written(column, name, number):
    data = b"%b,score_a%b\na%b,0,%b,1%b\nb,1,%b,2\n" % (
        *(HEADER.encode(), column, name),
        *(BOUND.encode(), number, BOUND.encode()),
    )
    with suppress(InsufficientDataError):
        scores = read_scores(data, "file")
        assert scores.ids.to_pylist() == [f"a{name.decode()}", "b"]
        assert scores.signals[f"a{column.decode()}"].tolist() == [float(b"1" + number), 2]


@given(st.text(), st.text(), st.integers(1, 300))
@example(bytes(range(128)).hex() + str(3**4000), "", 1)
def test_a_packed_entry_comes_back_whole(verdict, bundle, width):
    packed = pack(entry := Entry(verdict.encode(), bundle.encode()), "part.", width)
    assert max(map(len, packed.values())) <= width
    assert unpack([(packed | {"other": "value"}, "part.")]) == [entry]


@given(st.integers(0, 10**6), st.sampled_from("AB+/="))
def test_a_damaged_entry_is_left_out_or_unchanged(at, letter):
    (text,) = pack(entry := Entry(b"a verdict", b"a bundle"), "part.", 1000).values()
    at %= len(text)
    for damaged in (text[:at], text[:at] + letter + text[at + 1 :]):
        assert unpack([({"part.000": damaged}, "part.")]) in ([], [entry])


@given(junk | st.fixed_dictionaries({"verdict": values, "bundle": st.just(1)}).map(lambda v: json.dumps(v).encode()))
def test_packed_junk_is_left_out(data):
    texts = [base64.b64encode(gzip.compress(data)).decode(), data.decode("latin-1")]
    assert unpack(({"part.000": text}, "part.") for text in texts) == []
