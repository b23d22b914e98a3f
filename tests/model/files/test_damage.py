"""Whatever is done to a model file, it gives a working model or a clear error."""

import contextlib
import gzip
import io
import json
import re
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crftool
from crftool.base.errors import CrftoolError, ModelError

from support import MIXED, TRAIN, sentences_of, write

SENTENCES = sentences_of(TRAIN.read_text())[:2]
WAPITI = (
    b'#mdl#2#3\n#rdr#2/1/0\n9:u:%x[0,0],\n15:*:%t[0,0,"^\\u"],\n#qrk#2\n1:A,\n1:B,\n'
    b"#qrk#2\n5:u:The,\n7:*:false,\n1=0x1p+0\n2=0x1p-1\n5=-0x1.8p+1\n"
)
FORMATS = ["native", "sparse", "neural", "vectors", "crfpp", "crfpp-text", "given", "crfsuite", "wapiti"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    path, contents = tmp_path_factory.mktemp("formats") / "model", {"wapiti": WAPITI}
    vectors = write(
        path.with_name("vectors"), "".join(f"{row[0]} {k} 1\n" for k, row in enumerate(SENTENCES[0]))
    )
    neural = {"type": "neural", "hidden": 3}
    variants = {"sparse": {"sparse": True}, "neural": neural, "vectors": neural | {"vectors": vectors}}
    given = crftool.train([[({"word": word}, label) for word, _, label in rows] for rows in SENTENCES])
    for name, form in (("given", "native"), ("crfsuite", "crfsuite")):
        given.save(path, form)
        contents[name] = path.read_bytes()
    for name in FORMATS[:-3]:
        options = variants.get(name, {})
        crftool.train(SENTENCES, MIXED, **options).save(path, "native" if options else name)
        contents[name] = path.read_bytes()
    return contents


def use(folder, content):
    path = folder / "damaged"
    path.unlink(missing_ok=True)
    tagger = crftool.load(write(path, content))
    return tagger.tag_batch(SENTENCES), tagger.marginals_batch(SENTENCES)


@pytest.mark.parametrize("name", FORMATS)
@given(st.floats(0, 1, exclude_max=True) | st.floats(0.99, 1, exclude_max=True))
def test_a_truncated_file_is_refused(files, tmp_path, name, share):
    with pytest.raises(ModelError):
        use(tmp_path, files[name][: int(share * len(files[name]))])


PATCHES = st.binary(min_size=1, max_size=4) | st.sampled_from(
    [b"\xff\xff\xff\x7f", b"\xff" * 4, bytes(4), b"\n", b"9999", b"-", b"\1\0"]
)


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=300)
@given(st.randoms(use_true_random=False), PATCHES)
def test_an_altered_file_is_refused_or_still_works(files, tmp_path, name, random, patch):
    content = bytearray(files[name])
    at = random.randrange(min(len(content), random.choice([60, 1000, 10**9])))
    content[at : at + len(patch)] = patch
    with contextlib.suppress(CrftoolError):
        labels, marginals = use(tmp_path, bytes(content))
        assert sum(marginals[0][0].values()) == pytest.approx(1)
        if content.startswith(b"PK"):  # it has checksums, so only the container's own padding may differ
            assert (labels, marginals) == use(tmp_path, files[name])


def rewritten(content, name, change, compression=zipfile.ZIP_STORED):
    """A native file with one member changed, and checksums to match."""
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(out, "w", compression) as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return out.getvalue()


JSON_VALUES = st.sampled_from(
    [
        None,
        -1,
        0,
        2,
        10**12,
        1.5,
        "",
        "x",
        "hex",
        "utf-16",
        "cnf",
        [],
        ["U%x[0,9]"],
        [1],
        ["\ud800"],
        {},
        True,
    ]
)


@pytest.mark.parametrize("name", ["sparse", "neural", "vectors"])
@settings(max_examples=300)
@given(st.randoms(use_true_random=False), JSON_VALUES, PATCHES)
def test_a_native_file_is_checked_even_if_its_checksums_hold(files, tmp_path, name, random, value, patch):
    def change_header(text):
        header = part = json.loads(text)
        key = random.choice(sorted(header))
        if isinstance(header[key], dict):
            part, key = header[key], random.choice(sorted(header[key]))
        part[key] = value
        return json.dumps(header)

    def change_array(data):
        at = random.randrange(len(data) + 1)
        return data[:at] + patch + data[at + random.choice([0, len(patch)]) :]

    member = random.choice(["crftool.json"] * 8 + zipfile.ZipFile(io.BytesIO(files[name])).namelist()[1:])
    with contextlib.suppress(CrftoolError):
        _, marginals = use(
            tmp_path, rewritten(files[name], member, change_header if "." in member else change_array)
        )
        assert sum(marginals[0][0].values()) == pytest.approx(1)


@pytest.mark.parametrize(
    "command",
    [
        ["tag", TRAIN, "-m"],
        ["eval", TRAIN, "-m"],
        ["inspect"],
        ["crf_test", TRAIN, "-m"],
        ["learn", "-c", TRAIN, "--init"],
    ],
    ids=lambda c: c[0],
)
def test_a_refusal_says_what_is_wrong_with_the_model(cli, files, command):
    native = files["native"]
    cases = {
        "damaged or cut short": native[:-30],
        "CRC": native.replace(b"B-NP", b"B-XP"),
        "newer crftool": rewritten(
            native, "crftool.json", lambda text: re.sub(rb'"version": \d', b'"version": 9', text)
        ),
        "compressed": rewritten(native, "", None, zipfile.ZIP_DEFLATED),
        "finite": rewritten(native, "nodes/weights", lambda data: b"\0\0\xc0\x7f" + data[4:]),
        "CRFsuite model is damaged": b"lCRF" + bytes(100),
        "MEMM": WAPITI.replace(b"#mdl#2", b"#mdl#1"),
        "not a crftool, CRF++, Wapiti or CRFsuite model": gzip.compress(bytes(10_000_000)),
    }
    for cause, content in cases.items():
        assert cause in cli.refused(*command, write("bad", content))


def test_the_undamaged_files_work_gzipped_too(files, tmp_path):
    for content in files.values():
        assert use(tmp_path, content) == use(tmp_path, gzip.compress(content))
    assert use(tmp_path, WAPITI)[0][0][:3] == ["B", "A", "A"]
