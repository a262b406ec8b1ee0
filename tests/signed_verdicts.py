"""Verdicts that a test's gate signs: one real judgement of each status, restamped at will."""

import json
import tempfile
from functools import cache
from pathlib import Path

from support import signer, write_evidence

from privreg.contracts.document import canonical, sha256
from privreg.registry.base import Entry
from privreg.signing.signer import sign_files
from privreg.steps.reproductions import write_reproduction


@cache
def judged(signers, status):
    with tempfile.TemporaryDirectory() as folder:
        changes = {"fail": {"leaks": (1.2, 1.2)}, "insufficient_data": {"rows": 40}}.get(status, {})
        evidence = write_evidence(Path(folder, "evidence"), **changes)
        verdict = signers.judge(evidence if status == "error" else signers.sign_all(evidence))
    assert verdict.status == status
    return verdict.to_bytes()


class Gate:
    def __init__(self, signers, folder):
        self.signers, self.folder, self.trust = signers, folder, signers.trust
        self.model = self.weights(b"candidate")

    def weights(self, data):
        path = Path(tempfile.mkdtemp(dir=self.folder), "weights.bin")
        path.write_bytes(data)
        return path

    def verdict(self, status="pass", *, day=1, model=None, key=None, **changes):
        fields = json.loads(judged(self.signers, status))
        fields["evaluated_at"] = f"2026-03-{day:02}T10:20:30.000040Z"
        fields["candidate_model_sha256"] = sha256((model or self.model).read_bytes())
        path = Path(tempfile.mkdtemp(dir=self.folder), "verdict.json")
        path.write_bytes(canonical(fields | changes))
        sign_files([path], signer(key or self.signers.key("gate")))
        return path

    def replay(self, verdict, finding="identical", *, role="replayer", **changes):
        """Leave a signed reproduction beside `verdict`."""
        fields = {
            "schema_version": "privreg.reproduction.v1",
            "verdict_sha256": sha256(verdict.read_bytes()),
            "candidate_model_sha256": json.loads(verdict.read_bytes())["candidate_model_sha256"],
            "replayed_at": "2026-04-01T10:20:30.000040Z",
            "self_attested": False,
            "retrained": True,
            "finding": finding,
            "problems": ["a problem"] * (finding == "not_reproduced"),
            "differences": [],
            "digests": {},
            "figures": {},
        }
        data = canonical(fields | changes)
        return write_reproduction(Entry(data, signer(self.signers.key(role)).sign(data)), verdict.parent)

    def trust_with(self, settings, **holders):
        """`holders` gives a role the key of another."""
        path = Path(tempfile.mkdtemp(dir=self.folder), "trust.yaml")
        holders = {"gate": "gate", "replayer": "replayer", **holders}
        roles = {role: {"keys": [str(self.signers.key(own).with_suffix(".pub"))]} for role, own in holders.items()}
        path.write_text(f"roles: {json.dumps(roles)}\n{settings}\n")
        return path
