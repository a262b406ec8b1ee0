"""A team's own code: gathered into one archive whose digest the policy binds, and run only from that archive.

code = Code.gather(project_folder, ["models.cnn:build"], [])
module = code.call("models.cnn:build", outputs=10)
"""

import ast
import importlib
import inspect
import io
import site
import sys
import sysconfig
import tempfile
import traceback
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from privreg import storage
from privreg.contracts.document import sha256
from privreg.errors import InputError, PrivregError, RunError

FILE = "code.zip"
MOST_BYTES = 64 << 20
_PREFIX = "privreg-code-"


def _files(path: Path) -> dict[str, Path]:
    """A file, or all that a folder holds, by the names that they are imported or opened under."""
    found = {file.relative_to(path.parent): file for file in [path, *path.rglob("*")] if file.is_file()}
    return {
        name.as_posix(): file
        for name, file in found.items()
        if not any(part.startswith(".") or part == "__pycache__" for part in name.parts)
    }


def _imported(file: Path) -> Iterator[str]:
    try:
        tree = ast.parse(storage.read(file), file.name)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{file}: is not valid Python: {error}") from error
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module


def _module_files(folder: Path, top: str) -> dict[str, Path]:
    package = _files(folder / top) if (folder / top).is_dir() else {}
    # A folder of data may share its name with a module.
    return package if f"{top}/__init__.py" in package else _files(folder / f"{top}.py") or _python_in(package)


def _python_in(files: dict[str, Path]) -> dict[str, Path]:
    return {name: file for name, file in files.items() if name.endswith(".py")}


@cache
def _unpacked(archive: bytes) -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory(prefix=_PREFIX)
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder.name)
    return folder


def _origin(module: object) -> str:
    fields = getattr(module, "__dict__", {})
    return str(fields.get("__file__") or next(iter(fields.get("__path__") or ()), ""))


@contextmanager
def blamed_on(what: str) -> Iterator[None]:
    """Turn an exception in a team's code into an error that says which of their lines it came from."""
    try:
        yield
    except PrivregError:
        raise
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _PREFIX in frame.filename]
        line = f" at {Path(frames[-1].filename).name}, line {frames[-1].lineno}" if frames else ""
        remedy = ""
        if isinstance(error, ModuleNotFoundError):
            remedy = "Install it, here and in the train image. If it is your own, list it under training.code."
        raise RunError(f"{what}: raised {type(error).__name__}{line}: {error}", remedy) from error


@dataclass(frozen=True)
class Code:
    archive: bytes

    @classmethod
    def gather(cls, folder: Path, functions: Iterable[str], more: Iterable[Path]) -> Code:
        """The named modules, the paths in `more`, and whatever else in `folder` those import. Nothing is run."""
        files: dict[str, Path] = {}
        for path in more:
            if not path.exists():
                raise InputError(f"training.code: {path}: no such file or folder")
            files |= _files(path.resolve())
        for reference in functions:
            if reference.partition(":")[0].endswith(".py"):
                raise InputError(f"{reference}: name the module without .py")
            top = reference.partition(":")[0].partition(".")[0]
            if not any(name == f"{top}.py" or name.startswith(f"{top}/") for name in files):
                if not (found := _module_files(folder, top)):
                    raise InputError(
                        f"{reference}: there is no {top}.py or {top}/ in {folder}",
                        "Put it in the project's folder, or list its path under training.code.",
                    )
                files |= found
        unread = list(_python_in(files).values())
        while unread:
            for top in {name.partition(".")[0] for name in _imported(unread.pop())}:
                new = {name: file for name, file in _module_files(folder, top).items() if name not in files}
                files |= new
                unread += _python_in(new).values()
        if keys := [name for name in files if name.endswith(".key")]:
            raise InputError(f"training.code: holds {keys[0]}, and the code is stored in the model", "Move the key.")
        if sum(file.stat().st_size for file in files.values()) > MOST_BYTES:
            raise InputError(f"the training code is over {MOST_BYTES >> 20} MiB", "Move data out of its packages.")
        sink = io.BytesIO()
        with zipfile.ZipFile(sink, "w") as archive:
            for name, file in sorted(files.items()):
                archive.writestr(zipfile.ZipInfo(name), storage.read(file))
        return cls(sink.getvalue())

    @cached_property
    def sha256(self) -> str:
        return sha256(self.archive)

    @property
    def names(self) -> list[str]:
        return zipfile.ZipFile(io.BytesIO(self.archive)).namelist()

    def read(self, name: str) -> bytes | None:
        return zipfile.ZipFile(io.BytesIO(self.archive)).read(name) if name in self.names else None

    @cached_property
    def _outside(self) -> set[str]:
        """The packages that its import statements name, and that it does not hold."""
        root = Path(_unpacked(self.archive).name)
        named = {name.partition(".")[0] for file in root.rglob("*.py") for name in _imported(file)}
        return named - {name.partition("/")[0].removesuffix(".py") for name in self.names}

    def check_imports(self) -> None:
        """Once the code has run, this covers an import inside a function, and one that the caller had made already."""
        loaded = self._outside & sys.modules.keys()
        _check_bound({name: _origin(sys.modules[name]) for name in loaded}, _unpacked(self.archive).name)

    @contextmanager
    def _importable(self) -> Iterator[None]:
        """The archive's modules come first, whatever else has their names. The caller's own are put back after."""
        root, tops = _unpacked(self.archive).name, {name.partition("/")[0].removesuffix(".py") for name in self.names}
        rivals = {
            name: sys.modules.pop(name)
            for name, module in list(sys.modules.items())
            if name.partition(".")[0] in tops and not _origin(module).startswith(root)
        }
        sys.path[:] = [root, *(entry for entry in sys.path if _PREFIX not in entry)]
        before = set(sys.modules)
        try:
            yield
            _check_bound({name: _origin(sys.modules[name]) for name in set(sys.modules) - before}, root)
        finally:
            # Last on the path, it still serves an import inside a function.
            sys.path.append(sys.path.pop(sys.path.index(root)))
            sys.modules.update({name: module for name, module in rivals.items() if _PREFIX not in _origin(module)})

    def function(self, reference: str) -> Callable[..., Any]:
        module, _, name = reference.partition(":")
        with blamed_on(reference), self._importable():
            found = getattr(importlib.import_module(module), name, None)
        if not callable(found):
            raise InputError(f"{reference}: {module} has no function {name}")
        return found

    def parameters(self, reference: str) -> list[str]:
        return list(inspect.signature(self.function(reference)).parameters)

    def call(self, reference: str, *arguments: Any, **offered: Any) -> Any:
        return called(self, reference)(*arguments, **offered)


def called(code: Code, reference: str) -> Callable[..., Any]:
    """A team's function. Of the keyword arguments that it is offered, it gets those that it names."""
    function, names = code.function(reference), code.parameters(reference)

    def call(*arguments: Any, **offered: Any) -> Any:
        wanted = {name: offered[name] for name in names if name in offered}
        try:
            inspect.signature(function).bind(*arguments, **wanted)
        except TypeError as error:
            raise InputError(f"{reference}: {error}", f"It may name: {', '.join(offered) or 'nothing'}.") from None
        with blamed_on(reference):
            result = function(*arguments, **wanted)
        code.check_imports()
        return result

    return call


def _check_bound(origins: dict[str, str], root: str) -> None:
    """Code that is neither in the archive nor installed, such as an editable checkout, could change unnoticed."""
    installed = (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"))
    known = (root, str(Path(__file__).parent), *installed)
    for name, origin in sorted(origins.items()):
        if Path(origin).is_absolute() and not origin.startswith(known) and not name.startswith("_"):
            raise InputError(
                f"the training code imports {name} from {origin}, which no digest covers",
                "List that package under training.code, or install it as a wheel.",
            )
