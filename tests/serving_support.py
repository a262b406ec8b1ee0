"""A guarded server on loopback with a real client, and small models of each kind."""

from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import requests
from prometheus_client.parser import text_string_to_metric_families
from serving import listening

from privreg.serving.callers import Callers, add_caller
from privreg.serving.guard import Guard


@dataclass
class Echo:
    """Its outputs are its inputs, so a test chooses the logits."""

    task: str = "classification"
    kind: str = "array"
    classes: list[str] = field(default_factory=lambda: ["a", "b", "c"])
    shape: tuple[int, ...] = (3,)
    numeric = categorical = ()

    def outputs(self, rows):
        if self.kind == "text":
            return np.array([[text.count(name) for name in self.classes] for text in rows], dtype=float)
        return rows.reshape(len(rows), -1)

    def vectors(self, rows):
        return self.outputs(rows).astype(np.float32)


def array_request(rows, datatype="FP64"):
    return {"inputs": [{"name": "x", "shape": np.shape(rows), "datatype": datatype, "data": np.array(rows).tolist()}]}


class Client(requests.Session):
    def __init__(self, address, model, token):
        super().__init__()
        self.address, self.model, self.trust_env = address, f"/v2/models/{model}", False
        self.headers["Authorization"] = f"Bearer {token}"

    def request(self, method, url, **options):
        return super().request(method, self.address + url, timeout=20, **options)

    def infer(self, body, **options):
        return self.post(f"{self.model}/infer", json=body, **options)

    def outputs(self, body):
        response = self.infer(body)
        assert response.status_code == 200, response.text
        return {out["name"]: np.reshape(out["data"], out["shape"]).tolist() for out in response.json()["outputs"]}

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == f"privreg_{name}_total"]
        (value,) = [sample.value for sample in samples if labels.items() <= sample.labels.items()]
        return value


@contextmanager
def served(release, folder, *, redis=None, server=None, **limits):
    """A client for the caller `ann`, on a new server. Servers in one folder share their callers."""
    file, token = folder / "callers.yaml", folder / "token"
    if not token.exists():
        token.write_text(add_caller(file, "ann", models=[release.name], metrics=True, **limits))
    with (
        listening(Guard(release, Callers(file), redis), **server or {}) as address,
        Client(address, release.name, token.read_text()) as client,
    ):
        yield client
