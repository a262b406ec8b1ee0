"""Runs a compiled spec task by task, from the spec's own command lines, as a cluster would.

Each task is a sandbox with a read-only root, a user other than root, only its image's locked dependencies,
and only the mounts and variables that the spec gives it. Artifacts travel through an object store.
"""

import graphlib
import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import yaml
from support import REPOSITORY, program, unavailable

from privreg import storage

TRAIN, EVAL = (f"registry.example/{name}@sha256:{digit * 64}" for name, digit in (("train", "1"), ("eval", "2")))
_MOUNTS = {"s3": "/s3", "gs": "/gcs"}


@cache
def images():
    """Each image's environment, from `.ci/images`."""
    if not os.environ.get("PRIVREG_TEST_IMAGES"):
        unavailable("set PRIVREG_TEST_IMAGES to a folder that .ci/images has filled")
    folder = Path(os.environ["PRIVREG_TEST_IMAGES"])
    return {TRAIN: folder / "train", EVAL: folder / "eval"}


@dataclass
class Pod:
    """`files` and `variables` are what the platform adds to the container."""

    task: str
    folder: Path
    files: dict[str, Path] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)

    def local(self, uri):
        scheme, _, rest = uri.partition("://")
        return self.folder / _MOUNTS[scheme][1:] / rest

    def run(self, image, command, env):
        environment = images()[image]
        (package,) = environment.glob("lib/*/site-packages/privreg")
        system = [path for path in ("/usr", "/bin", "/lib", "/lib64", "/sys", sys.base_prefix) if Path(path).exists()]
        readable = {path: path for path in [*system, environment]} | {package: REPOSITORY / "privreg"} | self.files
        sandbox = [program("bwrap"), "--unshare-user", "--uid", "65532", "--proc", "/proc", "--dev", "/dev"]
        for name in ("tmp", "s3", "gcs"):
            (self.folder / name).mkdir(exist_ok=True)
            sandbox += ["--bind", self.folder / name, f"/{name}"]
        for target, source in readable.items():
            sandbox += ["--ro-bind", source, target]
        # An image is built with its bytecode and kernels. Here one pod compiles them for the rest.
        (compiled := environment / "compiled").mkdir(exist_ok=True)
        sandbox += ["--bind", compiled, "/compiled"]
        variables = {"PATH": f"{environment}/bin:/usr/bin:/bin", "HOME": "/tmp"}
        variables |= dict.fromkeys(["PYTHONPYCACHEPREFIX", "NUMBA_CACHE_DIR"], "/compiled")
        variables |= {entry["name"]: entry["value"] for entry in env} | self.variables
        sandbox += ["--remount-ro", "/", "--chdir", "/tmp"]
        return subprocess.run([*sandbox, *command], env=variables, capture_output=True, text=True, timeout=300)


def _files_under(place):
    return [place] if place.is_file() else [file for child in place.iterdir() for file in _files_under(child)]


def _as_kubeflow_stores(value):
    return {"struct": value} if isinstance(value, dict) else {"list": value} if isinstance(value, list) else value


def _taken(task, parameters):
    """Reads the one form of condition that the graphs use."""
    if not (condition := task.get("triggerPolicy", {}).get("condition")):
        return True
    negated, name = re.fullmatch(r"(!\()?inputs\.parameter_values\['([\w-]+)'\] == false\)?", condition).groups()
    return (parameters[name] is False) != bool(negated)


def all_tasks(spec):
    """Every task that is no graph, in whichever branch."""
    graphs = {name: part for name, part in spec["components"].items() if "dag" in part}
    tasks = {name: task for graph in (spec["root"], *graphs.values()) for name, task in graph["dag"]["tasks"].items()}
    return {name: task for name, task in tasks.items() if task["componentRef"]["name"] not in graphs}


@dataclass
class Run:
    """`equip(pod, executor_name)` adds what the platform would."""

    spec: dict
    arguments: dict
    root: str
    equip: object
    states: dict = field(default_factory=dict)
    logs: dict = field(default_factory=dict)
    outputs: dict = field(default_factory=dict)
    pod: Pod = None
    ended: bool = False

    def __post_init__(self):
        declared = self.spec["root"]["inputDefinitions"]["parameters"]
        defaults = {name: each["defaultValue"] for name, each in declared.items() if "defaultValue" in each}
        self.arguments = defaults | self.arguments
        assert set(self.arguments) == set(declared)

    @property
    def succeeded(self):
        return self.ended and set(self.states.values()) == {"SUCCEEDED"}

    def execute(self):
        try:
            self._graph(self.spec["root"], self.arguments)
        finally:
            self.ended = True
        return self

    def _graph(self, graph, given):
        """`given` is the graph's own parameters and artifacts. A branch that is not taken leaves no state."""
        tasks, done = graph["dag"]["tasks"], {}
        needs = {name: task.get("dependentTasks", []) for name, task in tasks.items()}
        for name in graphlib.TopologicalSorter(needs).static_order():
            if not all(done[other] for other in needs[name]):
                self.states[name], done[name] = "SKIPPED", False
                continue
            task = tasks[name]
            component = self.spec["components"][task["componentRef"]["name"]]
            parameters, artifacts = (
                {key: self._input(source, given) for key, source in task["inputs"].get(kind, {}).items()}
                for kind in ("parameters", "artifacts")
            )
            if "dag" in component:
                done[name] = not _taken(task, parameters) or self._graph(component, parameters | artifacts)
                continue
            self.states[name] = "RUNNING"
            with tempfile.TemporaryDirectory() as folder:
                self.pod = Pod(name, Path(folder))
                done[name] = self._task(name, component, parameters, artifacts)
                self.states[name] = "SUCCEEDED" if done[name] else "FAILED"
        return all(done.values())

    def _input(self, source, given):
        if "runtimeValue" in source:
            return source["runtimeValue"]["constant"]
        if own := source.get("componentInputParameter") or source.get("componentInputArtifact"):
            return given[own]
        producer = source.get("taskOutputParameter") or source["taskOutputArtifact"]
        return self.outputs[producer["producerTask"]][
            producer.get("outputParameterKey") or producer["outputArtifactKey"]
        ]

    def _task(self, name, component, given, inputs):
        executor = self.spec["deploymentSpec"]["executors"][component["executorLabel"]]
        declared = component.get("inputDefinitions", {}).get("parameters", {})
        parameters = {key: value["defaultValue"] for key, value in declared.items() if "defaultValue" in value}
        parameters |= given
        if "importer" in executor:
            self.outputs[name] = {"artifact": {"uri": parameters["uri"], "type": executor["importer"]["typeSchema"]}}
            return True

        for artifact in inputs.values():
            for file in _files_under(storage.locate(artifact["uri"])):
                storage.create(self.pod.local(str(file)), storage.read(file))
        made = component.get("outputDefinitions", {})
        outputs = {
            key: {"name": key, "uri": f"{self.root}/pipeline/run/{name}/{key}", "type": value["artifactType"]}
            for key, value in made.get("artifacts", {}).items()
        }
        executor_input = {
            "inputs": {"parameterValues": parameters, "artifacts": {k: {"artifacts": [v]} for k, v in inputs.items()}},
            "outputs": {
                "artifacts": {key: {"artifacts": [value]} for key, value in outputs.items()},
                "parameters": {key: {"outputFile": f"/tmp/kfp/{key}"} for key in made.get("parameters", {})},
                "outputFile": "/tmp/kfp/executor_output.json",
            },
        }
        container = executor["container"]
        command = [
            part.replace("{{$}}", json.dumps(executor_input)) for part in container["command"] + container["args"]
        ]
        self.equip(self.pod, component["executorLabel"])
        result = self.pod.run(container["image"], command, container.get("env", []))
        self.logs[name] = self.logs.get(name, "") + result.stdout + result.stderr
        if result.returncode:
            return False

        reported = json.loads((self.pod.folder / "tmp/kfp/executor_output.json").read_text())
        for key, artifact in outputs.items():
            metadata = reported["artifacts"][key]["artifacts"][0]["metadata"]
            artifact["metadata"] = {name: _as_kubeflow_stores(value) for name, value in metadata.items()}
            local = self.pod.local(artifact["uri"])
            for file in _files_under(local) if local.exists() else []:
                storage.create(storage.locate(artifact["uri"]) / str(file.relative_to(local)), file.read_bytes())
        self.outputs[name] = outputs | reported.get("parameterValues", {})
        return True


def documents(pipeline):
    return list(yaml.safe_load_all(pipeline))
