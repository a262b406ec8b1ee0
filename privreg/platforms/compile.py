"""Compiling the graphs, and single components, to KFP's YAML."""

import importlib
import pkgutil
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Any

from kfp.compiler import Compiler

import privreg.components
from privreg.components.images import EVAL_IMAGE, TRAIN_IMAGE
from privreg.errors import InputError
from privreg.pipelines.gate import gate_pipeline
from privreg.pipelines.pair import pair_pipeline
from privreg.pipelines.placement import Placement
from privreg.pipelines.search import search_pipeline
from privreg.platforms.kubeflow_tasks import KubeflowPlacement
from privreg.platforms.settings import TASK_SIGNERS, Cluster, Images
from privreg.platforms.vertex_tasks import VertexPlacement

PLACEMENTS: dict[str, Callable[..., Placement]] = {"kubeflow": KubeflowPlacement, "vertex": VertexPlacement}
GRAPHS = {"gate": gate_pipeline, "pair": pair_pipeline, "search": search_pipeline}

_KEY_RING = "gcpkms://projects/example/locations/us-central1/keyRings/privreg/cryptoKeys"
TEMPLATE = Cluster.model_validate(
    {
        "images": {"train": TRAIN_IMAGE, "eval": EVAL_IMAGE},
        "vertex": {
            "project": "example",
            "location": "us-central1",
            "signing_account": "privreg-signing@example.iam.gserviceaccount.com",
            "training_account": "privreg-training@example.iam.gserviceaccount.com",
            "trust": "gs://example-trust/trust.yaml",
            "signers": {role: f"{_KEY_RING}/{role}" for role in TASK_SIGNERS},
        },
    }
)
"""Placeholders, for a pipeline that is compiled without a project."""


def _yaml(graph_or_component: Any) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        Compiler().compile(graph_or_component, str(path := Path(folder, "pipeline.yaml")))
        return path.read_bytes()


def pipeline_yaml(cluster: Cluster, target: str, graph: str = "gate", *, cache: bool = True) -> bytes:
    for name, given, known in (("target", target, PLACEMENTS), ("pipeline", graph, GRAPHS)):
        if given not in known:
            raise InputError(f"{name} must be {' or '.join(known)}, not {given!r}")
    return _compiled(cluster.model_dump_json(exclude={"staging", "checkpoints"}), target, graph, cache)


@lru_cache(maxsize=64)
def _compiled(cluster: str, target: str, graph: str, cache: bool) -> bytes:
    """Models differ only in the pipeline's parameters, so a fleet compiles once for each cluster section."""
    placement = PLACEMENTS[target](Cluster.model_validate_json(cluster), cache=cache)
    # kfp reads the source of every frame on the stack, for each task. A new thread has few frames.
    with ThreadPoolExecutor(1) as pool:
        return _yaml(pool.submit(GRAPHS[graph], placement).result())


def component_yamls(images: Images) -> dict[str, bytes]:
    """Each component by file name, on `images`."""
    found = {}
    for module in pkgutil.iter_modules(privreg.components.__path__):
        component = getattr(importlib.import_module(f"privreg.components.{module.name}"), module.name, None)
        if component is not None:
            container = component.component_spec.implementation.container
            declared = container.image
            container.image = images.train if declared == TRAIN_IMAGE else images.eval
            try:
                found[f"{module.name}.yaml"] = _yaml(component)
            finally:
                container.image = declared
    return found
