import functools
import gzip
import hashlib
import http.server
import runpy
import threading

import pytest

from support import ROOT

SCRIPT = runpy.run_path(str(ROOT / "data/conll2000/download.py"))


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder with two stand-in files, and its address on loopback."""
    folder = tmp_path / "site"
    folder.mkdir()
    for name in SCRIPT["SHA256"]:
        (folder / f"{name}.gz").write_bytes(gzip.compress(name.encode()))
        monkeypatch.setitem(SCRIPT["SHA256"], name, hashlib.sha256(name.encode()).hexdigest())
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.mark.parametrize("source", [0, 1], ids=["folder", "url"])
def test_both_files_arrive(site, tmp_path, source):
    SCRIPT["download"](str(site[source]), tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.glob("*.txt")} == {
        name: name for name in SCRIPT["SHA256"]
    }


def test_a_wrong_or_missing_file_is_not_saved(site, tmp_path):
    folder, url = site
    (folder / "train.txt.gz").write_bytes(gzip.compress(b"something else"))
    for source, cause in ((url, "wrong SHA-256"), (url + "nowhere", "cannot get")):
        with pytest.raises(SystemExit, match=cause):
            SCRIPT["download"](source, tmp_path)
    assert not list(tmp_path.glob("*.txt"))


def test_the_checksums_are_those_of_the_real_corpus(shared, tmp_path):
    SCRIPT["download"](str(shared / "data/conll2000"), tmp_path)
    assert (tmp_path / "train.txt").stat().st_size == 2_842_164
