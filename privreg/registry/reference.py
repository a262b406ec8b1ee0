"""The one string that names a registry, and with `#NAME@VERSION` a model version in it.

registry#income@5d41402abc4b
gs://models/registry
mlflow+https://mlflow.example#income@3
kubeflow+https://registry.example?store=s3://models/privreg
vertex://my-project/europe-west4#income@default
"""

import re
from dataclasses import dataclass
from typing import get_args
from urllib.parse import parse_qsl

from privreg import storage
from privreg.contracts.document import ModelName
from privreg.errors import InputError

_FORMS = "Write a folder, mlflow+https://HOST, kubeflow+https://HOST or vertex://PROJECT/LOCATION."
_MODEL = re.compile(r"(?P<registry>.+)#(?P<name>[\w.-]+)(?:@(?P<version>[^#]+))?", re.ASCII)
_SERVER = r"https?://(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::[0-9]{1,5})?(?:/[^\s#]*)?"
_SERVICES = {
    "mlflow": (rf"mlflow\+({_SERVER})", {"store"}),
    "kubeflow": (rf"kubeflow\+({_SERVER})", {"store"}),
    # The location becomes part of a host name.
    "vertex": (r"vertex://([a-z0-9][a-z0-9.:-]*/[a-z][a-z0-9-]*)/?", {"store", "image"}),
}
_BUCKETS = ("gs://", "s3://")


@dataclass(frozen=True)
class Reference:
    kind: str
    # As it was typed, less the options and the model.
    place: str
    # A folder, a server's URL, or PROJECT/LOCATION.
    address: str
    name: str | None = None
    version: str | None = None
    store: str | None = None
    image: str | None = None


def is_model_name(name: str) -> bool:
    """Names go into paths and search filters, where these characters mean nothing."""
    return bool(re.fullmatch(get_args(ModelName)[1].metadata[0].pattern, name))


def model_name(name: str) -> str:
    if not is_model_name(name):
        raise InputError(f"{name!r}: a model's name is up to 100 letters, digits, dots, hyphens or underscores")
    return name


def is_service(text: storage.PathLike) -> bool:
    """Whether `text` is meant as a server's address, and so is no path."""
    return bool(re.match(r"(mlflow|kubeflow|vertex)(\+\w+)?:/", str(text)))


def is_folder(text: str) -> bool:
    return text.startswith(_BUCKETS) or not (is_service(text) or "://" in text)


def names_model(text: storage.PathLike) -> bool:
    """Whether `text` is a registry reference, not a verdict's path. A path that exists is always a path."""
    if is_service(text := str(text)):
        return True
    return bool(_MODEL.fullmatch(text)) and not (is_folder(text) and storage.locate(text).exists())


def _options(place: str, query: str, allowed: set[str]) -> dict[str, str]:
    pairs = parse_qsl(query.replace("+", "%2B"), keep_blank_values=True)
    options = dict(pairs)
    if len(options) != len(pairs) or not allowed.issuperset(options) or not all(options.values()):
        raise InputError(f"{place}: after `?` it takes only {' and '.join(f'{key}=...' for key in sorted(allowed))}")
    if not options.get("store", "/").startswith((*_BUCKETS, "/")):
        raise InputError(f"{place}: store: must be a gs:// or s3:// prefix, or an absolute path")
    if place.startswith("mlflow+") and options.get("store", "").startswith("/"):
        raise InputError(f"{place}: store: must be a gs:// or s3:// prefix, as MLflow registers no path outside a run")
    if "image" in options and not options.get("store", "gs://").startswith("gs://"):
        raise InputError(f"{place}: store: must be a gs:// prefix, as Vertex AI serves from nowhere else")
    return options


def parse_reference(text: storage.PathLike) -> Reference:
    """Check the form of a registry string. This contacts no server and needs no client."""
    registry, name, version = str(text), None, None
    if not registry.strip():
        raise InputError("the registry is blank", _FORMS)
    if names_model(registry) and (match := _MODEL.fullmatch(registry)):
        registry, name, version = match["registry"], model_name(match["name"]), match["version"]
    if is_folder(registry):
        return Reference("folder", registry, registry, name, version)
    place, _, query = registry.partition("?")
    if "@" in place.partition("://")[2].partition("/")[0]:
        raise InputError("the registry's address holds credentials", "Give them in its client's environment.")
    for kind, (pattern, allowed) in _SERVICES.items():
        if (match := re.fullmatch(pattern, place)) and "#" not in query:
            return Reference(kind, place, match[1].rstrip("/"), name, version, **_options(place, query, allowed))
    raise InputError(f"{place}: is not a registry", f"{_FORMS} Add #NAME@VERSION for one model version.")
