"""Timing whole processes. It imports little, since a child inherits its parent's peak memory."""

import argparse
import gzip
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
CRFTOOL = [sys.executable, "-m", "crftool"]


@dataclass
class Run:
    seconds: float
    peak_mb: float
    lines: list[tuple[float, str]]  # what it printed, and when
    cpu_seconds: float


def run(*command: object, output: Path | None = None, **variables: str) -> Run:
    """Standard output goes to `output`, if given."""
    with open(output or os.devnull, "wb") as file:  # noqa: PTH123
        began = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            stdout=file if output else subprocess.PIPE,
            stderr=subprocess.PIPE if output else subprocess.STDOUT,
            env=os.environ | variables,
        )
        lines = [
            (time.perf_counter() - began, line.decode(errors="replace"))
            for line in process.stdout or process.stderr
        ]
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, status
    if status:
        sys.exit(f"{command} failed:\n" + "".join(line for _, line in lines[-5:]))
    return Run(
        seconds,
        usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6,
        lines,
        usage.ru_utime + usage.ru_stime,
    )


def median_run(*command: object, repeats: int = 5, output: Path | None = None) -> Run:
    return sorted((run(*command, output=output) for _ in range(repeats)), key=lambda each: each.seconds)[
        repeats // 2
    ]


def scores(*arguments: object) -> dict:
    return json.loads(subprocess.check_output([*CRFTOOL, "eval", "-q", "--json", *map(str, arguments)]))


def records(log: Path) -> list[dict]:
    return [json.loads(line) for line in log.read_text().splitlines()]


def first_sentences(source: Path, target: Path, share: float) -> Path:
    text = gzip.decompress(source.read_bytes()) if source.suffix == ".gz" else source.read_bytes()
    target.write_bytes(text[: text.find(b"\n\n", int(share * len(text))) + 2] if share < 1 else text)
    return target


def repeated(source: Path, target: Path, times: int) -> Path:
    with target.open("wb") as file:
        file.writelines([source.read_bytes()] * times)
    return target


def parser(description: str) -> argparse.ArgumentParser:
    """With the option that says where the corpora are."""
    shared = os.environ.get("CRFTOOL_SHARED")
    arguments = argparse.ArgumentParser(description=description)
    default = Path(shared, "data") if shared else HERE.parent / "data"
    arguments.add_argument(
        "--data",
        type=lambda path: Path(path).resolve(),
        default=default.resolve(),
        help="the folder of corpora",
    )
    return arguments


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(*cells: str) -> None:
    print_row(*cells)
    print("|" + "---|" * len(cells))
