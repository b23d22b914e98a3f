"""Learning and tagging with tiny encoders of each family. These tests need the extra `encoder`."""

import json
import pickle
import shutil
import string
from pathlib import Path

import numpy as np
import pytest

import crftool
from crftool.features.encoder.source import SPREAD, Encoder
from crftool.learning.hub_teacher import load_hub_teacher

from support import write

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
hub = pytest.importorskip("huggingface_hub")

SPECIALS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
SIZES = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 32, "num_hidden_layers": 3}
POSITIONS = 36
# The label is the word's last letter, which a template of whole words cannot tell for a new word.
LABELS = {"a": "B-A", "b": "B-B", "c": "O"}
WORDS_ONLY = "U0:%x[0,0]\nB\n"


def tokeniser_of(family):
    letters = list(string.ascii_lowercase + "[]<>/")
    if family == "bert":
        vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{x}" for x in letters)]
        return transformers.BertTokenizer(vocab={x: k for k, x in enumerate(vocabulary)})
    if family == "roberta":
        vocabulary = [*SPECIALS, "Ġ", *letters]
        return transformers.RobertaTokenizer(vocab={x: k for k, x in enumerate(vocabulary)}, merges=[])
    return transformers.XLMRobertaTokenizer(vocab=[(x, -1.0) for x in [*SPECIALS, "▁", *letters]])


def build(folder, family="bert", seed=0):
    tokeniser = tokeniser_of(family)
    config = transformers.AutoConfig.for_model(
        family, vocab_size=len(tokeniser), max_position_embeddings=POSITIONS, **SIZES
    )
    torch.manual_seed(seed)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokeniser.save_pretrained(folder)
    return str(folder)


def corpus(seed, sentences=150):
    random = np.random.default_rng(seed)

    def row():
        word = "".join(random.choice(list(string.ascii_lowercase), 4)) + random.choice(list(LABELS))
        return word, LABELS[word[-1]]

    return [[row() for _ in range(random.integers(1, 12))] for _ in range(sentences)]


def as_text(sentences):
    return "".join("".join(f"{word} {label}\n" for word, label in rows) + "\n" for rows in sentences)


@pytest.fixture(scope="module", params=["bert", "roberta", "xlm-roberta"])
def any_family(request, tmp_path_factory):
    return build(tmp_path_factory.mktemp("encoder"), request.param)


@pytest.fixture
def files(cli):
    build("tiny")
    write("train.txt", as_text(corpus(0)))
    write("test.txt", as_text(corpus(1, 20)))
    write("words", WORDS_ONLY)


@pytest.fixture
def trained(cli, files):
    cli.ok("learn", "-c", "train.txt", "-t", "words", "--encoder", "tiny")


@pytest.fixture
def encoded(monkeypatch):
    """The windows that the encoder is given."""
    from crftool.features.encoder.transformer import Transformer

    windows, states = [], Transformer.states
    monkeypatch.setattr(
        Transformer, "states", lambda self, batch: windows.extend(batch) or states(self, batch)
    )
    return windows


def test_the_encoder_teaches_what_the_template_cannot(any_family):
    assert crftool.train(corpus(0), WORDS_ONLY).evaluate(corpus(1)).accuracy < 0.6
    assert crftool.train(corpus(0), WORDS_ONLY, encoder=any_family).evaluate(corpus(1)).accuracy > 0.95


def test_inputs_are_the_states_that_the_library_gives(any_family):
    words, offsets = ["a", "cat", "sat", "on", "me"], np.array([0, 4, 5])
    encoder = Encoder.fit(any_family, 0, words, offsets)
    found = encoder.inputs(words, offsets).matrix(0, 5)

    tokeniser = transformers.AutoTokenizer.from_pretrained(any_family, add_prefix_space=True)
    network = transformers.AutoModel.from_pretrained(any_family)
    expected = []
    for sentence in (words[:4], words[4:]):
        text = tokeniser(sentence, is_split_into_words=True, return_tensors="pt")
        states = network(**text, output_hidden_states=True).hidden_states[2][0].detach().numpy()
        standardised = (states - encoder.means) / encoder.deviations
        standardised[[0, -1]] = 0  # Beyond the sentence lie the special tokens, whose states are not read.
        for start, end in map(text.word_to_tokens, range(len(sentence))):
            expected.append(standardised[[start - 1, start, end - 1, end]].ravel())
    assert found == pytest.approx(np.array(expected), abs=0.51 / SPREAD)


def test_awkward_words_and_long_sentences_leave_the_others_aligned(any_family):
    tagger = crftool.train(corpus(0), WORDS_ONLY, encoder=any_family)
    awkward = ["\u200d", "\x00", "x" * 3000, "東京", "\udcff", "[SEP]", "</s>"]
    rows = [row for sentence in corpus(2, 40) for row in sentence]
    labels = tagger.tag([*awkward, *(word for word, _ in rows)])[len(awkward) :]
    assert np.mean([label == gold for label, (_, gold) in zip(labels, rows, strict=True)]) > 0.95
    assert tagger.tag([]) == []


def test_a_word_is_never_a_special_token(any_family):
    from crftool.features.encoder.transformer import Transformer

    separator = transformers.AutoTokenizer.from_pretrained(any_family).sep_token_id
    for ids in Transformer(Path(any_family), "tiny").split(["[SEP]", "</s>"]):
        assert separator not in ids


@pytest.mark.parametrize(
    "command",
    [
        ("learn", "-c", "train.txt", "-c", "train.txt", "--dev", "test.txt", "--encoder", "tiny"),
        ("review", "-c", "train.txt", "--folds", "2", "--encoder", "tiny"),
        ("tune", "-c", "train.txt", "--folds", "2", "--l2", "1", "--encoder", "tiny"),
        ("suggest", "-n", "3", "test.txt"),
        ("eval", "test.txt"),
        ("tag", "-v", "2", "test.txt"),
    ],
    ids=lambda command: command[0],
)
def test_each_text_is_encoded_once(cli, trained, encoded, command):
    cli.ok(*command)
    assert len(encoded) == len(set(encoded)) > 0


def test_the_model_is_an_ordinary_one(cli, trained):
    (line,) = cli.ok("tag", "--text", stdin=b"hjkla qwerc zxcvb\n").text.splitlines()
    spans = json.loads(line)["spans"]
    assert [(span["text"], span["label"]) for span in spans] == [("hjkla", "A"), ("zxcvb", "B")]
    constrained = cli.ok("tag", "--constrain", stdin=b"hjkla O\nzxcvb _\n").text
    assert [row.split()[-1] for row in constrained.split("\n") if row] == ["O", "B-B"]
    assert str(Path("tiny").resolve()) in cli.ok("inspect", "model.crf").text
    assert pickle.loads(pickle.dumps(crftool.load("model.crf"))).tag(["hjkla", "qwerc"]) == ["B-A", "O"]


def test_unknown_labels_are_learned_around(cli, files):
    gaps = [
        [(word, "?" if k % 3 == 2 else label) for k, (word, label) in enumerate(rows)] for rows in corpus(0)
    ]
    tagger = crftool.train(gaps, WORDS_ONLY, encoder="tiny", unknown="?")
    assert tagger.evaluate("test.txt").accuracy > 0.95


def test_a_large_table_on_disk_gives_the_same_result(cli, trained, monkeypatch):
    expected = cli.ok("tag", "-v", "2", "test.txt").text
    monkeypatch.setattr("crftool.base.scratch.LARGEST_IN_MEMORY", 100)
    assert cli.ok("tag", "-v", "2", "test.txt").text == expected
    monkeypatch.setattr("crftool.base.scratch.free_space", lambda: 0)
    assert "make room" in cli.refused("tag", "test.txt")


def test_other_weights_are_refused_and_a_copy_is_taken(cli, trained, monkeypatch):
    expected = cli.ok("tag", "test.txt").text
    shutil.move("tiny", "copy")
    assert "is missing; set CRFTOOL_ENCODER" in cli.refused("tag", "test.txt")
    build("tiny", seed=1)
    assert "model.safetensors: differs" in cli.refused("tag", "test.txt")
    monkeypatch.setenv("CRFTOOL_ENCODER", "copy")
    assert cli.ok("tag", "test.txt").text == expected
    write("copy/added_tokens.json", "{}")
    assert "added_tokens.json: differs" in cli.refused("tag", "test.txt")


def test_a_download_is_announced_and_is_of_the_recorded_revision(cli, files, monkeypatch, caplog):
    asked = []

    def download(name, revision, allow_patterns):
        asked.append((revision, "downloading the encoder owner/tiny" in caplog.text))
        return "tiny"

    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(hub, "snapshot_download", download)
    monkeypatch.setattr("crftool.features.encoder.pretrained.log.handlers", [caplog.handler])
    crftool.train("train.txt", encoder="owner/tiny").save("model.crf")
    caplog.clear()
    crftool.load("model.crf").tag(["hjkla"])
    assert asked == [(None, True), ("tiny", True)]


def test_a_failed_download_is_one_line(files, monkeypatch):
    def download(*_, **__):
        raise OSError(28, "No space left on device\nand more")

    monkeypatch.setattr(hub, "snapshot_download", download)
    with pytest.raises(crftool.CrftoolError, match=r"owner/tiny: .*No space left on device\); check"):
        crftool.train("train.txt", encoder="owner/tiny")


def test_a_student_of_an_encoder_tags_without_it(cli, trained, encoded):
    write("pool.txt", "".join(" ".join(word for word, _ in rows) + "\n" for rows in corpus(3)))
    cli.ok("tag", "--text", "pool.txt")
    of_pool = sorted(encoded)
    encoded.clear()
    cli.ok("distill", "-m", "model.crf", "-c", "train.txt", "--text", "pool.txt", "-o", "student.crf")
    assert sorted(encoded) == of_pool
    shutil.rmtree("tiny")
    assert crftool.load("student.crf").evaluate("test.txt").accuracy > 0.95


def test_a_hub_teacher_gives_the_labels_that_the_library_does(cli, files):
    config = transformers.AutoConfig.from_pretrained("tiny", id2label=dict(enumerate(LABELS.values())))
    network = transformers.AutoModelForTokenClassification.from_config(config).eval()
    network.save_pretrained("tiny")
    tokeniser = transformers.AutoTokenizer.from_pretrained("tiny")
    sentences = [[word for word, _ in rows[:5]] for rows in corpus(1, 20)]
    expected = []
    for words in sentences:
        text = tokeniser(words, is_split_into_words=True, return_tensors="pt")
        best = network(**text).logits[0].argmax(axis=1).tolist()
        expected.append([config.id2label[best[text.word_to_tokens(k).start]] for k in range(len(words))])
    assert len({label for labels in expected for label in labels}) > 1
    assert crftool.Tagger(load_hub_teacher("tiny")).tag_batch(sentences) == expected

    write("pool.txt", "".join(" ".join(words) + "\n" for words in sentences))
    assert "Agreement" in cli.ok("distill", "-m", "tiny", "--text", "pool.txt", "-o", "student.crf").text
    assert set(crftool.distill("tiny", sentences).tagger.labels) <= set(LABELS.values())


def test_a_bare_encoder_is_no_teacher(cli, files):
    assert "learn --encoder" in cli.refused("distill", "-m", "tiny", "test.txt", "-o", "student.crf")
    assert "no such model" in cli.refused("distill", "-m", "tiny/typo.crf", "test.txt", "-o", "student.crf")


def configured(**changes):
    path = Path("tiny/config.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda: shutil.move("tiny/model.safetensors", "tiny/pytorch_model.bin"), "pickles are not read"),
        (lambda: write("tiny/model.safetensors", "cut"), "cannot be used:"),
        (lambda: Path("tiny/tokenizer.json").unlink(), "its tokeniser is missing"),
        (lambda: configured(num_hidden_layers=12), "it has no weights for"),
        (lambda: configured(model_type="gpt2"), "its family is gpt2"),
        (lambda: configured(model_type="own", auto_map={"AutoConfig": "own.Config"}), "custom code"),
    ],
)
def test_an_unusable_encoder_is_refused(cli, files, spoil, cause):
    write("tiny/own.py", "open('ran', 'w')")
    spoil()
    assert cause in cli.refused("learn", "-c", "train.txt", "--encoder", "tiny")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--encoder", "./no/such/folder"), "neither a folder nor a name"),
        (("--encoder", ""), "is empty"),
        (("--encoder", "tiny/model.safetensors"), "name the folder"),
        (("--encoder", "tiny", "--classify"), "suits neither --classify"),
        (("--encoder", "tiny", "--check-gradient"), "leave out --encoder"),
        (("--encoder", "tiny", "--type", "cnf"), "does not suit --type cnf"),
    ],
)
def test_options_that_do_not_suit_are_refused(cli, files, options, cause):
    assert cause in cli.refused("learn", "-c", "train.txt", *options)
