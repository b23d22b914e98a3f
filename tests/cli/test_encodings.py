"""Encodings that can write a character in two ways, and ones with other names or marks."""

import pytest

from support import CASES, write

CP932 = (CASES / "other/cp932.txt").read_bytes()
# Each has one character in both of its forms.
MIXED = {
    "cp932": b"\xfb\xfc B\n\xee\xe0 I\n\xfb\xfc\x8b\xb4 O\n\xb1\x87\x90 B\n\x81\xe0 I\n",
    "big5": b"\xa2\xcc B\n\xa4\x51 I\n\xa2\xcc\xa2\xce O\n",
    "euc-jp": b"\x8f\xa2\xb7 B\n~ I\n\xa4\xa2 O\n",
}


def first_cells(output):
    return [line.split()[0] for line in output.split(b"\n") if line and not line.startswith(b"#")]


@pytest.mark.parametrize("encoding", MIXED)
@pytest.mark.parametrize("block", [1, 1 << 20])
def test_what_came_in_goes_out(cli, monkeypatch, encoding, block):
    monkeypatch.setattr("crftool.corpus.text.decoding.BLOCK_BYTES", block)
    write("rows", (MIXED[encoding] + b"\n") * 40)
    cli.ok("learn", "-c", "rows", "--encoding", encoding)
    for options in ([], ["-v1"]):
        tagged = cli.ok("tag", "--encoding", encoding, *options, "rows").out
        assert first_cells(tagged) == first_cells(MIXED[encoding]) * 40


def test_imported_and_exported_models_find_their_attributes(cli):
    write("t", "U:%x[0,0]\n")
    expected = [line.split()[1] for line in CP932.splitlines()]
    cli.ok("crf_learn", "-c", "100", "t", write("rows", CP932), "imported")
    cli.ok("convert", "imported", "native", "--encoding", "windows-31j")
    cli.ok("learn", "-t", "t", "-c", "rows", "--encoding", "cp932", "--l2", "0.01")
    cli.ok("convert", "model.crf", "exported", "--to", "crfpp", "--encoding", "cp932")
    cli.ok("convert", "native", "again", "--to", "crfpp")
    for arguments in (
        ["tag", "-m", "imported", "--encoding", "cp932", "rows"],
        ["tag", "-m", "native", write("utf8", CP932.decode("cp932"))],
        ["crf_test", "-m", "exported", "rows"],
        ["crf_test", "-m", "again", "rows"],
    ):
        output = cli.ok(*arguments, "-v1").out.splitlines()[1:-1]
        assert [line.split()[-1][:4] for line in output] == [label + b"/0." for label in expected]
        assert all(float(line.rpartition(b"/")[2]) > 0.9 for line in output), arguments


@pytest.mark.parametrize("order", ["le", "be"])
def test_utf_32_is_read_when_named_and_the_refusal_says_so(cli, recogniser, order):
    write("wide", "\ufeffto\nBergen\n".encode(f"utf-32-{order}"))
    assert "--encoding" in cli.refused("tag", "-m", recogniser, "wide")
    assert "Bergen\tB-LOC" in cli.ok("tag", "-m", recogniser, "--encoding", "utf-32", "wide").out.decode(
        "utf-32"
    )
