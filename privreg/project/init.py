"""Starting a project: settings sized to the data, local keys and a trust file."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jinja2
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from privreg import storage
from privreg.contracts.utility import METRICS
from privreg.errors import AlreadyExistsError
from privreg.project.config import FILE, Config, Project, merged
from privreg.project.proposal import complete
from privreg.signing.keys import keygen, load_private_key
from privreg.signing.trust import ROLES
from privreg.typed_files import Settings, read_settings

_TRUST = """\
# Whose signatures count, by role. Paths are relative to this file.

# One party made every key below, so no signer checks another. Verdicts carry this mark, and a trust
# file without it refuses them. Remove it once each role has a key that only its holder can use.
self_attested: true

roles:
""" + "".join(f"  {role}: {{keys: [keys/{role}.pub]}}\n" for role in ROLES)


class _AnySettings(Settings, extra="allow"):
    """They are checked once they are complete."""


def render_config(config: Config) -> bytes:
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True)
    environment.filters["yaml"] = lambda value: json.dumps(value, ensure_ascii=False)
    template = Path(__file__).with_name("privreg.yaml.j2").read_text(encoding="utf-8")
    return environment.from_string(template).render(config.model_dump(), metrics=METRICS[config.data.task]).encode()


def check_unused(folder: Path) -> None:
    planned = [FILE, "trust.yaml", *(f"keys/{role}.{suffix}" for role in ROLES for suffix in ("key", "pub"))]
    # The trust file is written first and the settings last, so this is a project that was never finished.
    if (folder / "trust.yaml").is_file() and storage.read(folder / "trust.yaml") == _TRUST.encode():
        planned = [FILE]
    if taken := [name for name in planned if (folder / name).exists()]:
        raise AlreadyExistsError(f"{folder}: already holds {taken[0]}", "Choose another folder.")


def _complete_pair(role: str, folder: Path) -> None:
    """A key that an interrupted `init` made is kept."""
    private, public = folder / f"{role}.key", folder / f"{role}.pub"
    if not private.exists():
        keygen(role, out=folder)
        return
    key = load_private_key(private).public_key()
    storage.create(public, key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo))


def write_project(folder: Path, config: Config) -> Project:
    storage.create(folder / "trust.yaml", _TRUST.encode())
    storage.create(folder / "keys" / ".gitignore", b"*.key\n")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda role: _complete_pair(role, folder / "keys"), ROLES))
    storage.create(folder / FILE, render_config(config))
    return Project(folder, config)


def _as_setting(file: storage.Location, folder: Path) -> str:
    """Data in or beside the project is named by a relative path, so that the two can move together."""
    if isinstance(file, Path) and file.resolve().is_relative_to(folder.resolve().parent):
        return os.path.relpath(file.resolve(), folder.resolve())
    return str(file.absolute())


def init(
    folder: storage.PathLike,
    *,
    data: storage.PathLike | None = None,
    label: str | Sequence[str] | None = None,
    name: str | None = None,
    id: str | None = None,
    person: str | None = None,
    categorical: Sequence[str] = (),
    ignore: Sequence[str] = (),
    slices: Sequence[str] = (),
    canaries: int = 0,
    decimal: str | None = None,
    dataset: str | None = None,
    task: str = "classification",
    split: str | None = None,
    text: str | None = None,
    image_size: int | None = None,
    model: str = "mlp",
    tokenizer: str | None = None,
    settings: storage.PathLike | Mapping[str, Any] | None = None,
    declared: str | None = None,
    references: int | None = None,
) -> Project:
    """Create a project for one model in `folder`. The data stays where it is.

    `settings` are any of privreg.yaml's, as a file or a dict. What they leave out is proposed from the data.
    `declared` describes the change between two models that were trained elsewhere.
    """
    folder = Path(storage.locate(folder))
    check_unused(folder)
    labels = [label] if isinstance(label, str) else list(label or ())
    chosen = {
        "file": data and str(storage.locate(data).absolute()),
        "dataset": dataset,
        "task": task != "classification" and task,
        "label": labels[0] if len(labels) == 1 else labels,
        "id": id,
        "person": person,
        "split": split,
        "text": text,
        "categorical": list(categorical),
        "ignore": list(ignore),
        "decimal": decimal,
        "image_size": image_size,
    }
    options: dict[str, Any] = {
        "data": chosen,
        "training": {"model": model != "mlp" and model, "tokenizer": tokenizer},
        "attack": {"canaries": canaries},
    }
    options = {section: {key: value for key, value in each.items() if value} for section, each in options.items()}
    options["attack"] |= {} if references is None else {"references": references}
    options |= {} if declared is None else {"profile": {"mechanism": "declared", "description": declared}}
    if settings is not None and not isinstance(settings, Mapping):
        settings = read_settings(storage.locate(settings), _AnySettings).model_dump()
    default = re.sub(r"[^A-Za-z0-9._-]+", "-", folder.resolve().name).strip("._-")[:100] or "model"
    given = merged(merged({"name": default}, dict(settings or {})), options | ({"name": name} if name else {}))
    config = complete(given, folder, "init", slices)
    if data:
        moved = config.data.model_copy(update={"file": _as_setting(storage.locate(data), folder)})
        config = config.model_copy(update={"data": moved})
    Project(folder, config).code()
    return write_project(folder, config)
