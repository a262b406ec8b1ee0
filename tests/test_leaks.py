"""Marked keys, ids and cells go into a real run, and then everything that it leaves is searched for them."""

import base64
import importlib
import json
import re
import shutil
import stat

from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from inprocess import changed
from support import table_rows, write_csv

import privreg
from privreg.signing.keys import load_private_key

PASSWORD, NUMBER = "marked-password", "1.2345678"
RECORDS = re.compile(rb"marked-id|marked-town|" + re.escape(NUMBER.encode()) + rb"0*1\b", re.IGNORECASE)


def marked_rows():
    header, *rows = table_rows()
    for number, row in enumerate(rows):
        row[0] = f"marked-id-{row[0]}"
        if number % 200 == 0:
            row[3], row[-2] = f"{NUMBER}00001", f"marked-town-{number}"
    return [header, *rows]


def secrets_of(keys):
    yield PASSWORD.encode()
    for key in keys:
        der = load_private_key(key).private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption())
        yield from (der, base64.b64encode(der)[48:92], der[36:68].hex().encode(), key.read_bytes().splitlines()[4])


def contents(file):
    """With an attestation's payload decoded."""
    data = file.read_bytes()
    if b'"dsseEnvelope"' in data[:100]:
        return data + base64.b64decode(json.loads(data)["dsseEnvelope"]["payload"])
    return data


def others_can_read(file, top):
    folders = [folder for folder in file.parents if top in folder.parents]
    return all(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (file, *folders))


def test_keys_ids_and_rows_are_only_in_files_that_their_owner_alone_can_read(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("COSIGN_PASSWORD", PASSWORD)
    (home := tmp_path / "churn").mkdir()
    table, out, events = write_csv(home / "churn.csv", marked_rows()), home / "out", []
    project = privreg.init(home, data=table, label="churn", slices=["town"])
    project = changed(project, training={"epochs": 3, "hidden": [16], "learning_rate": 0.01}, attack={"references": 0})
    privreg.approve(project)

    # Tasks' artifacts and metadata last only as long as the run, so they are copied, with their modes, as it ends.
    deliver = (running := importlib.import_module("privreg.project.run")).deliver
    monkeypatch.setattr(
        running, "deliver", lambda run, *rest: shutil.copytree(run.root, home / "tasks") and deliver(run, *rest)
    )
    verdict = privreg.run(project, out=out, listener=events.append)
    assert verdict.status in ("pass", "fail")
    privreg.fleet_report(home / "registry", trust=home / "trust.yaml", out=out)
    (home / "terminal.txt").write_text(f"{capfd.readouterr()}{events}")

    keys = sorted((home / "keys").glob("*.key"))
    files = {file: contents(file) for file in home.rglob("*") if file.is_file() and file != table}
    secrets = list(secrets_of(keys))
    assert [file for file, data in sorted(files.items()) if any(each in data for each in secrets)] == keys
    holders = [file for file, data in files.items() if RECORDS.search(data + str(file).encode())]
    assert {out / "evidence/candidate_scores.csv", out / "private/candidate_exposed.csv"} <= set(holders)
    assert [file for file in [*holders, *keys] if others_can_read(file, tmp_path)] == []

    metadata = list((home / "tasks").rglob("executor_output.json"))
    published = [*out.glob("*.*"), *(home / "registry").rglob("*"), *(home / "approvals").rglob("*"), *metadata]
    assert len(metadata) > 10 and {"pipeline.log", "report.html", "annotation.json"} <= {p.name for p in published}
    assert set(published) & set(holders) == set()
