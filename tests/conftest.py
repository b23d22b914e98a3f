import io
import os
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

import crftool
from crftool.cli import crf_learn, crf_test, main, process
from crftool.corpus import open_file
from crftool.corpus.text import decoding
from crftool.kernels.runtime import loader
from crftool.kernels.runtime.jit import Mode, running
from crftool.learning.data import loading
from crftool.learning.large import on_disk, spooled, stored, survey

from support import CASES, TRAIN

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


class Result(NamedTuple):
    status: int
    out: bytes
    err: str

    @property
    def text(self):
        return self.out.decode()


class Commands:
    """Runs the real commands inside this process, in a scratch folder."""

    def __call__(self, *arguments, stdin=b""):
        arguments = list(map(str, arguments))
        drop_ins = {"crf_learn": crf_learn.command, "crf_test": crf_test.command}
        command = drop_ins[arguments.pop(0)] if arguments[0] in drop_ins else main.crftool
        out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
            patch.setattr(sys, "stdout", out)
            patch.setattr(sys, "stderr", err)
            status = process.run(command, arguments)
        lines = err.getvalue().splitlines(keepends=True)
        return Result(
            status, out.buffer.getvalue(), "".join(x for x in lines if not x.startswith("Compiling"))
        )

    def ok(self, *arguments, stdin=b""):
        result = self(*arguments, stdin=stdin)
        assert result.status == 0, result.err
        return result

    def refused(self, *arguments, stdin=b""):
        """The message of a refusal, which must be one line and change no file."""
        before = self.files()
        result = self(*arguments, stdin=stdin)
        assert result.status != 0
        assert result.err.count("\n") == 1, result.err
        assert self.files() == before
        return result.err

    @staticmethod
    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(scope="session", autouse=True)
def compiled():
    """So that what a test runs does not depend on the tests before it."""
    with running(Mode.COMPILED):
        yield
    assert not loader._warn_of_fallback.cache_info().currsize, "our compiler failed, and numba's hid that"


@pytest.fixture(params=[Mode.COMPILED, Mode.INTERPRETED], ids=["compiled", "interpreted"])
def either_way(request):
    with running(request.param):
        yield


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Commands()


@pytest.fixture(scope="session")
def shared():
    folder = os.environ.get("CRFTOOL_SHARED")
    if not folder or not (SHARED_BASE / folder).is_dir():
        pytest.skip("CRFTOOL_SHARED does not name the folder of corpora and peers' output")
    return (SHARED_BASE / folder).resolve()


SHARED_BASE = Path.cwd()


@pytest.fixture(scope="session")
def chunker(tmp_path_factory):
    """The path of a model trained on the sample."""
    path = tmp_path_factory.mktemp("chunker") / "chunker.crf"
    crftool.train(TRAIN, "chunking").save(path)
    return path


@pytest.fixture(scope="session")
def recogniser(tmp_path_factory):
    """The path of a model that reads words alone, and knows the entities of tests/cases/same."""
    path = tmp_path_factory.mktemp("recogniser") / "recogniser.crf"
    crftool.train(CASES / "same/clean.txt", l2=0.1).save(path)
    return path


@pytest.fixture
def tiny_parts(monkeypatch):
    """So that the sample makes many batches, parts and buckets."""
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 3000)
    monkeypatch.setattr(decoding, "SAMPLE_BYTES", 3000)
    monkeypatch.setattr(open_file, "SAMPLE_BYTES", 3000)
    monkeypatch.setattr(survey, "PART_TOKENS", 400)
    monkeypatch.setattr("crftool.corpus.guesses.tokens.SAMPLE_TOKENS", 3 * 400)
    monkeypatch.setattr(spooled, "MERGING_BYTES", 2000)
    monkeypatch.setattr(spooled, "memory_within", lambda _: 20_000_000)
    monkeypatch.setattr(stored, "PART_TOKENS", 30)
    monkeypatch.setattr(stored, "BATCH_BYTES", 30_000)
    monkeypatch.setattr(on_disk, "BATCH_BYTES", 60_000)


@pytest.fixture
def too_large(monkeypatch, tiny_parts):
    """Within `with too_large():`, a corpus of over 500 tokens goes to disk."""

    @contextmanager
    def context():
        with monkeypatch.context() as patch:
            patch.setattr(loading, "_tokens_that_fit", lambda *_: 500)
            yield

    return context
