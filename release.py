"""Build the release wheel into dist/, with machine code for the common levels of x86-64.

Run `python3 release.py` on Linux on x86-64. It needs only Python and pip's index, and changes nothing else.
"""

import os
import shutil
import subprocess
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
FOLDERS, FILES = ["crftool", "templates"], ["README.md", "pyproject.toml", "setup.cfg"]
PREBUILD = (
    "import pathlib, sys; from crftool.api.warm_up import prebuild; prebuild(pathlib.Path(sys.argv[1]))"
)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        source = scratch / "source"
        for folder in FOLDERS:
            shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
        for file in FILES:
            shutil.copy(ROOT / file, source)
        venv.create(scratch / "env", with_pip=True)
        environment = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA_")}
        environment["NUMBA_CACHE_DIR"] = str(scratch / "cache")

        def python(*arguments: str | Path) -> None:
            command = [scratch / "env/bin/python", "-I", *arguments]
            subprocess.run(command, cwd=scratch, env=environment, check=True)

        python("-m", "pip", "install", "--quiet", source)
        print("Compiling every kernel for each level, which takes a minute or two.", flush=True)
        python("-c", PREBUILD, source / "crftool/kernels/runtime/prebuilt")
        python("-m", "pip", "wheel", "--no-deps", "--wheel-dir", ROOT / "dist", source)


if __name__ == "__main__":
    main()
