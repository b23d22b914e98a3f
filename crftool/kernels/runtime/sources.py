"""The source files of the kernels, which must not change while a process uses code compiled from them."""

import os
from pathlib import Path

KERNELS = Path(__file__).parents[1]


def _stamps() -> dict[str, tuple[int, int]]:
    paths = [str(KERNELS.parent / "base" / "arrays.py")]
    for folder, subfolders, names in os.walk(KERNELS):
        subfolders[:] = set(subfolders) - {"__pycache__", "prebuilt"}
        paths += [folder + os.sep + name for name in names if name.endswith(".py")]
    return {
        path: (status.st_mtime_ns, status.st_size)
        for path, status in zip(paths, map(os.stat, paths), strict=True)
    }


_AT_IMPORT = _stamps()


def source_text() -> bytes:
    """Return all the source, as it was when this module was imported."""
    text = b"".join(Path(path).read_bytes() for path in sorted(_AT_IMPORT))
    if _stamps() != _AT_IMPORT:
        raise RuntimeError("crftool's files have changed since this process began")
    return text
