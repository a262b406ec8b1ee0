"""Writing a profile that a search found as a settings file: the user's own, with two values changed."""

from itertools import count
from pathlib import Path

from ruamel.yaml import YAML

from privreg import storage
from privreg.contracts.search import Setting
from privreg.project.config import Config, Project
from privreg.project.init import render_config
from privreg.project.search_grid import with_setting
from privreg.typed_files import decode, settings_from


def _with_value(text: str, key: str, value: str) -> str:
    """Sets one key of the profile section. Every other character stays as it was typed."""
    sections = {name.value.strip().lower(): node for name, node in YAML(typ="base", pure=True).compose(text).value}
    profile = sections["profile"]
    for name, node in profile.value:
        if name.value.strip().lower() == key:
            end = node.end_mark.index if node.value else text.index(":", name.end_mark.index) + 1
            return f"{text[: name.end_mark.index]}: {value}{text[end:]}"
    first = profile.value[0][0].start_mark
    gap = ", " if profile.flow_style else ("\r\n" if "\r\n" in text else "\n") + " " * first.column
    return f"{text[: first.index]}{key}: {value}{gap}{text[first.index :]}"


def settings_with(config: Config, typed: bytes | None, setting: Setting) -> bytes:
    """`typed` is the file that `config` came from. Without one, or if it has aliases, the file is laid out anew."""
    wanted = with_setting(config, setting)
    if typed is not None and not _has_aliases(text := decode(typed, "the settings")):
        text = _with_value(_with_value(text, "strength", f"{setting.value:.15g}"), "mechanism", setting.name)
        if settings_from(YAML(typ="base", pure=True).load(text), "the settings", Config) == wanted:
            return text.encode()
    return render_config(wanted)


def _has_aliases(text: str) -> bool:
    return any(type(event).__name__ == "AliasEvent" for event in YAML(typ="base", pure=True).parse(text))


def write_settings(project: Project, typed: bytes | None, setting: Setting) -> Path:
    """Beside the project's own, since its paths are relative. No file is replaced."""
    data, stem = settings_with(project.config, typed, setting), f"{setting.name}-{setting.value:g}"
    files = (project.folder / f"{stem}{f'-{number}' * (number > 1)}.yaml" for number in count(1))
    file = next(file for file in files if not file.exists() or storage.read(file) == data)
    storage.create(file, data)
    return file
