"""Reading an image folder: `CLASS/FILE`, `SIDE/CLASS/FILE`, or any files with a metadata.csv that names them."""

import itertools
import os
import unicodedata
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from privreg.contracts.job import TableLayout
from privreg.data.cells import SIDE_OF, Cells, cells_of, fold, read_cells
from privreg.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

METADATA = "metadata.csv"
_SUFFIXES = (".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
_AT_ONCE = 256


def pixels(image: Image, channels: int, size: tuple[int, int] | None) -> NDArray[np.uint8]:
    """(channels, height, width), turned as its EXIF data says, and scaled and cropped to `size`."""
    from PIL import ImageOps

    if image.mode in ("I", "F") or image.mode.startswith("I;"):
        raise InputError("an image has over 8 bits a channel, which would be clipped", "Use an .npz file or a Dataset.")
    image = ImageOps.exif_transpose(image).convert("L" if channels == 1 else "RGB")
    if size and image.size != size:
        image = ImageOps.fit(image, size)
    return np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)


def _each(files: list[Path], work: Any) -> Iterator[Any]:
    from PIL import Image

    def one(file: Path) -> Any:
        try:
            with Image.open(file) as image:
                return work(image)
        except Image.DecompressionBombError as error:
            raise InputError(f"{file}: has too many pixels", "Scale it down, or remove it.") from error
        except (OSError, ValueError, SyntaxError) as error:
            raise InputError(f"{file}: is not a readable image", "Repair or remove it.") from error

    with ThreadPoolExecutor() as pool:
        yield from itertools.chain.from_iterable(
            pool.map(one, files[start : start + _AT_ONCE]) for start in range(0, len(files), _AT_ONCE)
        )


def _from_folders(folder: Path) -> Cells:
    found = (file.relative_to(folder) for file in folder.rglob("*") if file.suffix.lower() in _SUFFIXES)
    paths = sorted(path.parts for path in found if not any(part.startswith((".", "__")) for part in path.parts))
    if not paths:
        raise InputError(f"{folder}: holds no images")
    depth = int(all(fold(parts[0]) in SIDE_OF and len(parts) > 2 for parts in paths))
    if loose := [parts for parts in paths if len(parts) < 2]:
        raise InputError(f"{folder}: {loose[0][0]} is in no class's folder", f"Move it, or add a {METADATA}.")
    columns = {"file_name": ["/".join(parts) for parts in paths], "label": [parts[depth] for parts in paths]}
    if depth:
        columns["split"] = [parts[0] for parts in paths]
    return cells_of(str(folder), columns, len(paths), verbatim="file_name")


def _named(folder: Path, name: str) -> Path | None:
    """An accent is one character or two, according to the system that saved the name."""
    spellings = (name, *(unicodedata.normalize(form, name.strip()) for form in ("NFC", "NFD")))
    return next((folder / each for each in spellings if os.path.isfile(folder / each)), None)  # noqa: PTH113


def open_folder(folder: Path, layout: TableLayout) -> tuple[Cells, Iterator[NDArray[np.uint8]]]:
    listed = max((file for file in folder.iterdir() if file.name.lower() == METADATA), default=None)
    cells = read_cells(listed, "file_name", verbatim="file_name") if listed else _from_folders(folder)
    names = cells.columns["file_name"]
    found = [_named(folder, name) for name in names.values]
    if None in found:
        raise InputError(f"{cells.where(names, [not file for file in found])}: names no file in {folder}")
    files = [file for index in names.index if (file := found[index])]
    forms = set(_each(files, lambda image: (image.size, image.mode in ("1", "L", "LA"))))
    if len(sizes := {size for size, _ in forms}) > 1 and not layout.image_size:
        raise InputError(f"{folder}: its images have {len(sizes)} sizes", "Choose one with --image-size.")
    size = (layout.image_size, layout.image_size) if layout.image_size else sizes.pop()
    channels = 1 if all(grey for _, grey in forms) else 3
    return cells, _each(files, lambda image: pixels(image, channels, size))
