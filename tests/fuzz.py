"""Alter model files and input files at random, and report any that brings a crash, a hang or a traceback.

    NUMBA_BOUNDSCHECK=1 python tests/fuzz.py models 100000
    NUMBA_BOUNDSCHECK=1 python tests/fuzz.py inputs 20000

A refusal is a pass. Each file that fails is left in the current folder.
"""

import faulthandler
import io
import logging
import os
import random
import resource
import signal
import struct
import sys
import tempfile
import traceback
import zipfile
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import partial
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

import crftool
from crftool import pycrfsuite
from crftool.api.inspection.description import describe
from crftool.cli import main, process
from crftool.kernels.runtime.jit import Mode, running
from crftool.model.files.catalogue import load_model

from support import CASES, MIXED, ROOT, TRAIN, features_of, sentences_of

SECONDS, BYTES = 60, 6 << 30  # the first allows for compiling
ROWS = sentences_of(TRAIN.read_text())[:2]
PATCHES = [
    *(struct.pack("<i", number) for number in (0, 1, -1, 1 << 16, 2**31 - 1, -(2**31))),
    *(bytes([byte]) for byte in b'\0\t\n\r "#%,-./:=@[\\]_{}0\xff'),
    *(
        text.encode()
        for text in ("\n\n", "null", "[]", "{}", "true", "9" * 25, "1e999", "NaN", "\\ud83d", "😀")
    ),
]


def altered(content, draw):
    content = bytearray(content)
    for _ in range(draw.choice([1, 1, 2, 5])):
        at = draw.randrange(min(len(content), draw.choice([100, 2000, 10**9, 10**9])) + 1)
        elsewhere, size = draw.randrange(len(content) + 1), draw.choice([1, 4, 30])
        patch = draw.choice(
            [draw.choice(PATCHES), draw.randbytes(size), content[elsewhere : elsewhere + size]]
        )
        replaced = draw.choices([len(patch), 0, size, len(content)], [12, 3, 3, 1])[0]
        content[at : at + replaced] = patch
    return bytes(content)


def with_a_member_altered(content, draw):
    """Its checksums hold, so that the checks behind them are reached."""
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(out, "w") as new:
        victim = draw.choice(old.namelist())
        for name in old.namelist():
            new.writestr(name, altered(old.read(name), draw) if name == victim else old.read(name))
    return out.getvalue()


def as_altered_text(content, draw):
    """Bytes that are no text would be refused before any parser saw them."""
    return altered(content, draw).replace(b"\0", b"").decode(errors="ignore").encode()


def alteration_for(content, draw):
    if draw.random() < 0.2:
        return altered
    if content.startswith(b"PK"):
        return with_a_member_altered
    return altered if b"\0" in content else as_altered_text


def use_model(path):
    model = load_model(path)
    tagger = crftool.Tagger(model)
    sentence = features_of(ROWS[0]) if model.features.template.takes_attributes else ROWS[0]
    for use in (tagger.tag, tagger.tag, tagger.chunks, tagger.explain, partial(tagger.nbest, n=3)):
        use(sentence)
    describe(model, 3)
    if model.features.template.takes_attributes:
        with pycrfsuite.Tagger().open(path) as peer:
            peer.info()


def models():
    """Each name of a file, with its content and what to do with it."""
    saved = ROOT / "tests/model/files/saved_models"
    seeds = {f"{path.parent.name}-{path.name}": path.read_bytes() for path in sorted(saved.rglob("*.crf"))}
    seeds |= {path.name: path.read_bytes() for path in sorted(CASES.glob("other/*.model"))}
    templated, given = crftool.train(ROWS, MIXED), _tagger_of_dicts()
    for tagger, form in (
        (templated, "crfpp"),
        (templated, "crfpp-text"),
        (given, "crfsuite"),
        (given, "native"),
    ):
        for name in (form, f"{form}.gz"):
            tagger.save(name, form)
            seeds[name] = Path(name).read_bytes()
    return [(name, content, use_model) for name, content in seeds.items()]


def _tagger_of_dicts():
    return crftool.train([list(zip(features_of(rows), [x for *_, x in rows], strict=True)) for rows in ROWS])


def command(words, path):
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere), redirect_stderr(nowhere):
        if process.run(main.crftool, words.replace("FILE", path).split()):
            raise crftool.CrftoolError


def _binary_corpora():
    """Files of Parquet, and of spaCy if it is installed."""
    words, tags = ["Ann", "sails"], ["B-PER", "O"]
    parquet.write_table(
        pa.table({"tokens": [words], "ner_tags": [tags]}), "lists.parquet", compression="none"
    )
    parquet.write_table(pa.table({"word": words, "tag": tags}), "rows.parquet", compression="none")
    with suppress(ImportError):
        from spacy.tokens import Doc, DocBin
        from spacy.vocab import Vocab

        DocBin(docs=[Doc(Vocab(), words, ents=tags)]).to_disk("docs.spacy")
    return {
        path.name: path.read_bytes() for pattern in ("*.parquet", "*.spacy") for path in Path().glob(pattern)
    }


def inputs():
    clean = CASES / "same/clean.txt"
    crftool.train(clean).save("model.crf")
    _tagger_of_dicts().save("given.crf")
    Path("clean.txt").write_bytes(clean.read_bytes())
    Path("pair.txt").write_text("Ann sails to Oslo.")
    Path("listed.template").write_text('U:%phrase[0,0,"list"]\nU:%lookup[0,0,"list"]\n')
    learn, words = "learn --iter 1 --threads 1 -m out.crf", sorted(set(clean.read_text().split()))
    on_corpora = [f"{learn} -c FILE", "tag FILE", "eval FILE", "tag --constrain --format jsonl FILE"]
    files = [path for path in sorted(CASES.glob("*/*")) if path.is_file() and path.suffix != ".model"]
    corpora = {path.name: path.read_bytes() for path in files}
    corpora["pair.ann"] = b"T1\tPER 0 3\tAnn\nT2\tLOC 13 15;15 17\tOs lo\nR1\tIn Arg1:T1 Arg2:T2\n"
    corpora["muc"] = b'<s><ENAMEX TYPE="PER">Ann &amp; <ENAMEX TYPE="X">Bo</ENAMEX></ENAMEX> sail.</s>\n'
    corpora |= _binary_corpora()
    on_corpora += ["tag --format html FILE", "eval --format html FILE", "tag --redact FILE"]
    attributes = b"B-NP\tbias\tword\\:The\tsize:0.75\nI-NP\tbias\tw=cat:2\n\nO\tbias\tw=.\n"
    with_vectors = [f"{learn} -c clean.txt --vectors FILE"]
    text_vectors = "".join(f"{word} {k % 7} 0.5 -1e-2\n" for k, word in enumerate(words)).encode()
    binary = b"".join(word.encode() + b" " + struct.pack("<3f", k, 1, 2) for k, word in enumerate(words))
    Path("glove.txt").write_bytes(text_vectors)
    crftool.load_vectors("glove.txt").save("ready.vectors")
    seeds = [
        ("ready.vectors", Path("ready.vectors").read_bytes(), with_vectors),
        *((name, content, on_corpora) for name, content in corpora.items()),
        ("raw", "Dr. Ann sails to Oslo. 我们去北京。\n".encode(), ["tag --text FILE", "suggest --text FILE"]),
        ("data", attributes, ["tag -m given.crf FILE", "eval -m given.crf FILE", on_corpora[0]]),
        ("template", (ROOT / "templates/ner").read_bytes(), [f"{learn} -c clean.txt -t FILE"]),
        ("patterns", b'u:%m[0,0,"^\\u.?"] # a\n*:%t[@-1,0,"\\d*$"]\nb\n', [f"{learn} -c clean.txt -t FILE"]),
        (
            "regex",
            b'U:%re[0,0,"^(a|b\\d{1,3})+(?=c)"]\nU1:%find[0,0,"[A-Z]*?"]\n',
            [f"{learn} -c clean.txt -t FILE"],
        ),
        ("list", b"New York\tcity\nOslo\tcity\n", [f"{learn} -c clean.txt -t listed.template"]),
        ("glove.txt", text_vectors, with_vectors),
        ("words.vec", b"%d 3\n" % len(words) + text_vectors, with_vectors),
        ("words.bin", b"%d 3\n" % len(words) + binary, with_vectors),
    ]
    return [(name, content, partial(command, each)) for name, content, uses in seeds for each in uses]


def time_is_up(*_):
    raise SystemExit("it hangs")  # which nothing catches, unlike TimeoutError


def fuzz(seeds, numbers, failures):
    outcomes = Counter()
    for number in numbers:
        draw = random.Random(number)
        name, content, use = draw.choice(seeds)
        content = alteration_for(content, draw)(content, draw)
        Path(name).unlink(missing_ok=True)
        Path(name).write_bytes(content)
        signal.alarm(SECONDS)
        try:
            use(name)
            outcomes["used"] += 1
        except crftool.CrftoolError:
            outcomes["refused"] += 1
        except (Exception, SystemExit):
            outcomes["FAILED"] += 1
            (failures / f"{number}-{name}").write_bytes(content)
            print(number, name, getattr(use, "args", ""), traceback.format_exc(-2), flush=True)
    signal.alarm(0)
    return outcomes


if __name__ == "__main__":
    faulthandler.enable()
    logging.disable()
    resource.setrlimit(resource.RLIMIT_AS, (BYTES, BYTES))
    signal.signal(signal.SIGALRM, time_is_up)
    here, kind = Path.cwd(), {"models": models, "inputs": inputs}[sys.argv[1]]
    with tempfile.TemporaryDirectory() as scratch, running(Mode.COMPILED):
        os.chdir(scratch)
        found = fuzz(kind(), range(*map(int, sys.argv[2:])), here)
    print(dict(found))
    sys.exit("FAILED" in found)
