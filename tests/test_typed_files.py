"""Settings, fleet and callers files give what was typed, or a message in plain words."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from privreg.errors import InputError, PrivregError
from privreg.project.config import Config
from privreg.project.fleet import Fleet, Receipt
from privreg.project.init import init
from privreg.serving.callers import Callers, add_caller
from privreg.signing.trust import TrustFile
from privreg.typed_files import Settings, parse_settings

DIGEST = "a" * 64
FLEET = f"""\
defaults:
  cluster: {{images: {{train: "r.example/t@sha256:{DIGEST}", eval: "r.example/e@sha256:{DIGEST}"}}}}
models:
  north:
    data: {{file: fleet.yaml, label: churn}}
"""


class Anything(Settings, extra="allow"):
    pass


def read(text, encoding="utf-8"):
    return parse_settings(text.encode(encoding), "f.yaml", Anything).model_dump()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_values_stay_as_typed_and_aliases_are_followed(encoding, end):
    text = "---\nA: &x {b: [007, no, 1e-3]}  # why\nc: *x\nowner: Zoë's team\n---\n".replace("\n", end)
    shared = {"b": ["007", "no", "1e-3"]}
    assert read(text, encoding) == {"a": shared, "c": shared, "owner": "Zoë's team"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a:\n\tb: secret\n", "line 2: has a tab"),
        ("```yaml\na: secret\n```\n", "line 1: has a backtick"),
        ("a: 1\nb:\xa0secret\n", "line 2: has a no-break"),
        ("a:\n\xa0\xa0b: secret\n", "line 2: has a no-break"),
        ("a: 1\nb: @secret\n", "line 2: a value that starts with @"),
        ("a: 1\nb: *.secret\n", r"line 2: a value that starts with \*"),
        ("a: 1\nb: secret: c\n", "line 2: check the indentation"),
        ("a: 1\nb:secret\nc: 2\n", "line 2: needs a colon and a space"),
        ('a: 1\nb: "C:\\Users\\secret"\n', "line 2: a backslash"),
        ('a: "secret\nb: 2\nc: 3\n', "line 1: a quotation mark is never closed"),
        ("a: [secret, 2\nb: 2\nc: 3\n", r"line 1: a \[ or \{ is not closed"),
        ("a:\n    b: [secret]\n  c: 2\n", "line 3: does not line up"),
        ("a:\n  b: secret\n  B: secret\n", "line 3: B is repeated"),
        ("a: {{ secret }}\n", "line 1: .*put quotes round"),
        ("a: 1\n---\na: secret\n", "line 3: a second document"),
        ("a: 1\nb: secret\x07 and some more words\n", "line 2: has an invisible control character"),
        ("a: &x [*x]\n", "line 1: .*&anchor above it"),
        ("# nothing yet\n", "is empty"),
        ('a: "\\UFFFFFFFF"\n', "is not valid YAML"),
        ("%YAML 1.9\n---\na: 1\n", "is not valid YAML"),
    ],
)
def test_a_slip_is_told_in_plain_words_and_quotes_no_value(text, message):
    with pytest.raises(InputError, match=f"f.yaml: {message}") as caught:
        read(text)
    assert "secret" not in str(caught.value)


WORDS = st.text("ab1 :#-'\"\n[", max_size=4)
TREES = st.recursive(WORDS, lambda each: st.lists(each, max_size=3) | st.dictionaries(st.sampled_from("abc"), each))


@given(TREES, st.booleans())
def test_what_a_yaml_library_writes_reads_back(tmp_path_factory, tree, flow):
    yaml, file = YAML(typ="safe", pure=True), tmp_path_factory.getbasetemp() / "written.yaml"
    yaml.default_flow_style = flow
    yaml.dump({"once": tree, "again": tree}, file)
    assert read(file.read_text()) == {"once": tree, "again": tree}


PIECES = [*":-,[]{}\"'#|>?%!\\\t\n\x00é1", ": ", "\n  ", "- ", "&a ", "*a", "<<: ", "!!int ", "---\n", "null", "1e999"]
KEYS = ["data: ", "limits: ", "roles: ", "accept: ", "models: ", "defaults: ", "callers: ", "name: ", "rate: "]


@given(st.lists(st.sampled_from(PIECES + KEYS), max_size=12).map("".join).map(str.encode) | st.binary(max_size=30))
def test_any_text_gives_settings_or_an_error_that_names_the_file(data):
    for model in (Config, TrustFile):
        try:
            assert isinstance(parse_settings(data, "f.yaml", model), model)
        except InputError as error:
            assert str(error).startswith("f.yaml: ")


def fleet_with(tmp_path, more):
    """A fleet whose model has a receipt, from before the edit."""
    (tmp_path / "approvals").mkdir()
    digests = dict.fromkeys(["settings_sha256", "data_sha256", "policy_sha256"], DIGEST)
    (tmp_path / "approvals/north.json").write_bytes(Receipt(schema_version="privreg.receipt.v1", **digests).to_bytes())
    (tmp_path / "fleet.yaml").write_text(FLEET + more)
    return Fleet(tmp_path / "fleet.yaml")


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("    profil: {strength: 1}", "profil: is not a known key; did you mean profile?"),
        ("    limits: {advantge: 0.1}", "limits.advantge: is not a known key; did you mean advantage?"),
        ("    keys: {gait: k}", "did you mean gate?"),
        ("    profile: mixup", "profile: must hold `key: value` entries"),
        ("    name: south", "name: is not used"),
        ("  south: {dta: {file: a.csv}}", "did you mean data?"),
    ],
)
def test_every_fleet_command_names_a_misspelt_key(tmp_path, more, message):
    fleet = fleet_with(tmp_path, more)
    for results in (fleet.compile(target="kubeflow", out=tmp_path / "out"), fleet.status(), fleet.approve()):
        assert message in str(results[fleet.names[-1]])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dta": {}, "profile": "mixup"}, "profile: must hold"),
        ({"dta": {"file": "a.csv"}}, "did you mean data"),
        ({"attack": {"epochs": 3}}, "attack.epochs: is not a known key$"),
    ],
)
def test_init_suggests_only_a_key_of_the_same_section(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        init(tmp_path, settings=settings)


def test_a_fleets_true_change_is_still_called_one(tmp_path):
    assert "its settings changed" in str(fleet_with(tmp_path, "    limits: {auc: 0.6}\n    holdout:").status()["north"])


@pytest.mark.parametrize("key", ["quota", "Rate"])
def test_a_blank_does_not_lift_a_callers_limit(tmp_path, key):
    (file := tmp_path / "callers.yaml").write_text(f"callers:\n- name: a\n  token_sha256: {DIGEST}\n  {key}:\n")
    with pytest.raises(InputError, match=f"{key.lower()} is blank"):
        Callers(file)


@given(
    st.sampled_from(["007", "1e3", "0x1F", "1_0", "2024-13-45", "1.10", "no", "!x a", "!!int a", "&a a"]),
    st.sampled_from(["1/minute", "0/day", "1/0 day", "1 per", "[]", "9" * 30 + "/second"]),
)
def test_adding_a_caller_keeps_the_others_or_changes_nothing(tmp_path_factory, name, rate):
    file, typed = tmp_path_factory.getbasetemp() / "callers.yaml", f"- name: {name}\n  rate: {rate}\n"
    file.write_text(typed := f"callers:\n{typed}  token_sha256: {DIGEST}\n")
    with suppress(PrivregError):
        before = Callers(file).current()[DIGEST]
        add_caller(file, "new", models=["m"])
        assert Callers(file).current()[DIGEST] == before
        return
    assert file.read_text() == typed
