import os
import resource
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crftool.base import scratch
from crftool.base.errors import OutageError
from crftool.base.parts import tree_reduce
from crftool.base.scratch import ScratchFile
from crftool.learning.large.part_file import PartFile

DTYPES = {"a": np.int32, "b": np.float64, "c": np.float32}


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3), min_size=1, max_size=6), st.data())
def test_parts_are_read_and_written_in_any_order(lengths, data):
    file = PartFile.blank(ScratchFile("a test"), DTYPES, np.array(lengths))
    twin = [dict(zip(DTYPES, map(np.zeros, own), strict=True)) for own in lengths]
    some_parts = st.lists(st.integers(0, len(lengths) - 1), min_size=1, unique=True).map(np.array)
    for turn in range(3):
        parts, names = data.draw(some_parts), data.draw(st.sampled_from(["abc", "a", "bc", "c"]))
        arrays = file.read(parts, list(names))
        for name in names:
            assert arrays[name].tolist() == [x for part in parts for x in twin[part][name]]
            for part in parts:
                twin[part][name] = 100 * turn + 10 * part + np.arange(len(twin[part][name]))
            arrays[name][:] = [x for part in parts for x in twin[part][name]]
        file.write(parts, arrays)


def test_a_transfer_that_comes_up_short_goes_on(monkeypatch):
    file, back = ScratchFile("a test"), bytearray(10)
    real = file._file.write
    monkeypatch.setattr(file._file, "write", lambda buffer: real(buffer[:3]))
    file.write(file.extend(10), [memoryview(b"ab"), memoryview(b""), memoryview(b"cdefghij")])
    file.read(0, [memoryview(back)])
    assert back == b"abcdefghij"


def test_a_scratch_file_is_private_and_nameless_and_goes_with_its_last_user(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    file = ScratchFile("a test")
    descriptor = file._file.fileno()
    status = os.fstat(descriptor)
    assert (status.st_mode & 0o077, status.st_nlink, list(tmp_path.iterdir())) == (0, 0, [])
    del file
    with pytest.raises(OSError, match="Bad file"):
        os.fstat(descriptor)


def test_threads_do_not_disturb_each_others_positions():
    file = ScratchFile("a test")

    def round_trip(number):
        content, back = bytes([number % 256]) * 5000, bytearray(5000)
        position = file.extend(len(content))
        file.write(position, [memoryview(content[:100]), memoryview(content[100:])])
        file.read(position, [memoryview(back)])
        return back == content

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(round_trip, range(2000)))


def test_space_is_checked_before_it_is_taken(monkeypatch):
    usage = namedtuple("usage", "free")(scratch.SPARE_BYTES + 5e6)
    monkeypatch.setattr(scratch.shutil, "disk_usage", lambda _: usage)
    with pytest.raises(OutageError, match=r"a test needs 7 MB more .* 5 MB is free; .*TMPDIR"):
        ScratchFile("a test").extend(7_000_000)


def test_the_systems_own_refusals_are_named(tmp_path, monkeypatch):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    file = ScratchFile("a test")
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 40, limits[1]))
    try:
        with pytest.raises(OutageError, match="File too large"):
            file.write(1 << 40, [memoryview(b"x")])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "missing"))
    with pytest.raises(OutageError, match=r"missing: .*No such file"):
        ScratchFile("a test")


@pytest.mark.parametrize(
    ("items", "tree"),
    [("a", "a"), ("abc", "((ab)c)"), ("abcd", "((ab)(cd))"), ("abcdefg", "(((ab)(cd))((ef)g))")],
)
def test_a_tree_merges_neighbours_in_order(items, tree):
    assert tree_reduce(iter(items), "({}{})".format) == tree
