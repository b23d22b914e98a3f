"""One corpus in many layouts, and tables that need something of their own."""

import itertools
import json
from pathlib import Path

import pytest

import crftool

from support import CASES, TEST, TRAIN, scores, sentences_of, write

SAME = sorted((CASES / "same").iterdir())
CLEAN, OTHER = CASES / "same/clean.txt", CASES / "other"
SENTENCES = sentences_of(CLEAN.read_text())
WORDS = [[word for word, _ in rows] for rows in SENTENCES]
BARE = "".join("\n".join(words) + "\n\n" for words in WORDS)
each_layout = pytest.mark.parametrize("file", SAME, ids=lambda path: path.name)


def counts(cli, *arguments):
    report = scores(cli, *arguments)
    return [report[name] for name in ("unit", "sentences", "tokens", "gold", "found", "correct")]


ALL_FOUND = ["chunk", 14, 120, 25, 25, 25]


@each_layout
@pytest.mark.parametrize("template", [[], ["-t", "ner"]], ids=["automatic", "bundled"])
def test_every_layout_gives_the_same_model_which_scores_every_other(cli, file, template):
    cli.ok("learn", "-c", CLEAN, "-m", "clean", *template)
    said = cli.ok("learn", "-c", file, *template).err
    assert said.count(f"Read {file} as ") == 1
    assert "14 sentences, 120 tokens, 7 labels" in said
    ours, theirs = crftool.load("model.crf"), crftool.load("clean")
    assert ours.training["objective"] == pytest.approx(theirs.training["objective"], rel=1e-4)
    for other in SAME:
        assert counts(cli, other) == ALL_FOUND, other.name
    assert cli.ok("tag", stdin=BARE.encode()).text.split()[1::2] == [
        x for y in ours.tag_batch(WORDS) for x in y
    ]
    text = " ".join(WORDS[3])
    assert [span[:4] for span in ours.spans(text)] == [span[:4] for span in theirs.spans(text)] != []


@each_layout
def test_every_way_in_reads_every_layout(cli, recogniser, file):
    cli.ok("learn", "-c", CLEAN, "--dev", file, "--log", "log")
    assert max(json.loads(line)["dev_f1"] for line in Path("log").read_text().splitlines()) == 1
    tuned = json.loads(cli.ok("tune", "-c", file, "--dev", CLEAN, "--l2", "0.1", "--json").out)
    assert tuned["best"]["f1"] == 1
    assert crftool.train(file, l2=0.1).evaluate(file).f1 == 1
    assert "28 sentences, 240 tokens, 7 labels" in cli.ok("learn", "-c", file, "-c", SAME[-2]).err
    assert "28 sentences, 240 tokens, 7 labels" in cli.ok("learn", "-c", SAME[5], "-c", file).err
    assert "14 sentences, 120 tokens, 7 labels" in cli.ok("learn", "--init", recogniser, "-c", file).err
    assert counts(cli, CLEAN) == ALL_FOUND


@each_layout
def test_a_file_on_standard_input_is_read_as_by_name(cli, recogniser, file):
    options = ["--input-format", "csv"] if file.suffix == ".csv" else []
    piped = cli.ok("tag", "-m", recogniser, *options, stdin=file.read_bytes()).out
    assert piped == cli.ok("tag", "-m", recogniser, file).out


@each_layout
def test_what_tag_writes_is_in_the_files_own_format_and_spelling(cli, recogniser, file):
    given, written = file.read_text(), cli.ok("tag", "-m", recogniser, file).text
    if file.name in ("word-slash-tag.txt", "tokens.jsonl", "doccano.jsonl"):
        assert written == given
    elif file.suffix.startswith(".json"):
        tagged = write("tagged" + file.suffix, written)
        assert counts(cli, "-m", recogniser, tagged, "--trust-predictions") == ALL_FOUND
    else:
        assert counts(cli, "--tagged", write("tagged" + file.suffix, written)) == ALL_FOUND
        lines = list(zip(given.strip().splitlines(), written.strip().splitlines(), strict=True))
        assert all(after.split()[: len(before.split())] == before.split() for before, after in lines) or all(
            after.startswith(before) for before, after in lines
        )
        labels = {"underscore-labels.txt": "B_LOC", "role-last-labels.txt": "LOC-B"}.get(file.name, "B-LOC")
        assert written.count(labels) == 2 * given.count(labels) > 0


def test_a_users_own_column_numbers_keep_their_meaning(cli):
    numbered = CASES / "same/numbered.tsv"
    cli.ok("learn", "-c", numbered, "-t", write("t", "U0:%x[0,1]\nB\n"), "--l2", "0.01")
    assert counts(cli, numbered) == counts(cli, CLEAN) == ALL_FOUND
    tagger = crftool.load("model.crf")
    assert tagger.tag(["to", "Bergen"]) == tagger.tag([("1", "to"), ("2", "Bergen")]) == ["O", "B-LOC"]

    cli.ok("learn", "-c", numbered, "-t", write("t", "U0:%x[0,1]\nUposition:%x[0,0]\nB\n"), "--l2", "0.01")
    assert counts(cli, numbered) == ALL_FOUND
    assert "token numbers" in cli.refused("tag", CLEAN)


@pytest.mark.parametrize(
    "template", ["U:%x[0,0]\n", "U0:%x[-1,0]\nU1:%x[0,1]\n", "U0:%shape[0,0]\nU1:%x[0,1]\n"]
)
def test_a_template_that_would_read_numbers_as_words_is_refused(cli, template):
    arguments = ["learn", "-c", CASES / "same/numbered.tsv", "-t", write("t", template)]
    assert "token numbers" in cli.refused(*arguments)
    cli.ok(*arguments, "--word-column", "0")


def numbered(text):
    return "".join(
        "".join(f"{k}\t{chr(9).join(row)}\n" for k, row in enumerate(rows, 1)) + "\n"
        for rows in sentences_of(text)
    )


def test_further_columns_follow_the_word_wherever_it_is(cli, chunker):
    expected = counts(cli, "-m", chunker, TEST)
    assert counts(cli, "-m", chunker, write("test", numbered(TEST.read_text()))) == expected
    cli.ok("learn", "-t", "chunking", "-c", write("train", numbered(TRAIN.read_text())))
    assert counts(cli, "test") == counts(cli, TEST) == expected


def test_an_imported_model_does_not_guess_whether_it_reads_numbers(cli):
    cli.ok("crf_learn", write("t", "U0:%x[0,0]\nU1:%x[0,1]\nB\n"), TRAIN, "model.crf")
    assert "--word-column 0" in cli.refused("eval", write("test", numbered(TEST.read_text())))
    assert counts(cli, "test", "--word-column", "1") == counts(cli, TEST)


def test_words_that_are_numbers_are_not_numbering(cli, chunker, recogniser):
    assert "words in column 0" in cli.ok("learn", "-c", write("digits", "1 B\n2 I\n3 I\n\n1 B\n2 B\n")).err
    assert cli.ok("tag", "-m", chunker, stdin=b"1 CD\n2 CD\n").text.startswith("1\tCD\tB-NP\n")
    assert cli.ok("tag", "-m", recogniser, stdin=b"1,250\n3,400\n").text.startswith("1,250\t")


def test_a_word_column_that_was_given_is_remembered(cli):
    write("lemmas", "".join("".join(f"x {w} {label}\n" for w, label in rows) + "\n" for rows in SENTENCES))
    cli.ok("learn", "-c", "lemmas", "--word-column", "1", "-t", "ner")
    assert counts(cli, "lemmas") == counts(cli, CLEAN) == ALL_FOUND


def test_two_columns_of_the_same_types_are_both_named(cli):
    nested = OTHER / "nested-labels.tsv"
    assert "--label-column 2 or --label-column 3" in cli.refused("learn", "-c", nested)
    cli.ok("learn", "-c", nested, "--label-column", "2")
    assert counts(cli, nested) == counts(cli, CLEAN) == ALL_FOUND


def test_a_column_of_other_types_stays_a_feature(cli):
    rows = ([f"{word} {'B-NP' if len(word) > 3 else 'O'} {label}\n" for word, label in x] for x in SENTENCES)
    assert "%x[0,1]" in cli.ok("template", "-c", write("c", "\n".join(map("".join, rows)))).text


def test_a_key_of_misc_can_be_the_label_and_is_filled_in_alone(cli, recogniser):
    treebank = OTHER / "misc-key.conllu"
    assert "--label-column name" in cli.ok("learn", "-c", treebank).err
    cli.ok("learn", "-c", treebank, "--label-column", "name")
    assert counts(cli, treebank) == counts(cli, CLEAN) == counts(cli, "-m", recogniser, treebank) == ALL_FOUND
    lines = treebank.read_text().split("\n")
    without = "\n".join(line.partition("|name=")[0] if "|" in line else line for line in lines)
    without = "\n".join(line.partition("name=")[0] + "_" * ("name=" in line) for line in without.split("\n"))
    assert "name=" not in without
    assert cli.ok("tag", write("new.conllu", without)).text == treebank.read_text()
    assert "MISC:name" in cli.refused("learn", "-c", treebank, "--label-column", "nome")


def test_a_key_that_stands_only_on_entities_leaves_the_rest_outside(cli):
    sparse = (OTHER / "misc-key.conllu").read_text().replace("|name=O", "").replace("name=O", "_")
    cli.ok("learn", "-c", write("sparse.conllu", sparse), "--label-column", "name")
    assert counts(cli, CLEAN) == ALL_FOUND
    assert cli.ok("tag", "sparse.conllu").text == sparse


def test_a_space_is_a_token(cli):
    file = OTHER / "space-tokens.tsv"
    rows = [line for line in file.read_text().split("\n") if line and not line.startswith("##")]
    assert f"6 sentences, {len(rows)} tokens" in cli.ok("learn", "-c", file, "--l2", "0.01").err
    tagged = cli.ok("tag", file).text.split("\n")
    assert [line.rpartition("\t")[0] for line in tagged if line and not line.startswith("##")] == rows
    assert [span.text for span in crftool.load("model.crf").spans("The Red Cross opened")] == ["Red Cross"]


def test_a_rare_first_row_is_data(cli):
    assert "Read" in cli.ok("learn", "-c", OTHER / "first-row-is-rare.txt").err
    assert "B-INTJ" in crftool.load("model.crf").labels


def test_rows_may_be_ragged_where_nothing_reads_them(cli):
    corpus, template = OTHER / "ragged-unread.txt", OTHER / "ragged-unread.template"
    assert "ragged" in cli.ok("learn", "-c", corpus, "-t", template, "--l2", "0.01").err
    assert counts(cli, corpus) == ["chunk", 6, 55, 12, 12, 12]
    expected = [[*row, row[-1]] for rows in sentences_of(corpus.read_text()) for row in rows]
    for command in (["tag"], ["crf_test", "-m", "model.crf"]):
        assert [line.split("\t") for line in cli.ok(*command, corpus).text.split("\n") if line] == expected
    assert "expected 5 columns, found 4" in cli.refused(
        "learn", "-c", corpus, "-t", write("t", "U:%x[0,3]\n")
    )
    assert "--ragged" in cli.refused("learn", "-c", corpus)
    cli.ok("learn", "-c", corpus, "--ragged")


def test_labels_that_are_numbers_need_their_names(cli):
    file, names = OTHER / "numbered-tags.jsonl", "O,B-PER,I-PER,B-ORG,I-ORG,B-LOC,I-LOC"
    assert "--label-names" in cli.refused("learn", "-c", file)
    assert "'5' has no name" in cli.refused("learn", "-c", file, "--label-names", "O,B-PER,I-PER")
    cli.ok("learn", "-c", file, "--label-names", names)
    assert counts(cli, file) == counts(cli, CLEAN) == ALL_FOUND
    assert cli.ok("tag", file).text == file.read_text()


def test_hashtags_and_the_token_hash_are_data_even_where_they_open_a_sentence(cli):
    corpus = "#win HT\nyes X\n\n# #\n4 CD\n\n#fail HT\nno X\n\n" * 3
    assert "9 sentences, 18 tokens" in cli.ok("learn", "-c", write("tweets", corpus)).err
    assert "9 sentences, 9 tokens" in cli.ok("learn", "-c", "tweets", "--comments", "#").err


@pytest.mark.parametrize("header", ["", "n,word,tag\n"])
def test_sentences_without_blank_lines_are_kept_whole_across_batches(cli, recogniser, monkeypatch, header):
    monkeypatch.setattr("crftool.corpus.text.decoding.BLOCK_BYTES", 400)
    for key in (lambda s, k: f"s{s}", lambda s, k: k + 1):
        rows = [
            f'{key(s, k)},"{w}",{x}\n' for s, rows in enumerate(SENTENCES) for k, (w, x) in enumerate(rows)
        ]
        assert counts(cli, "-m", recogniser, write("keyed.csv", header + "".join(rows))) == ALL_FOUND
    assert counts(cli, "-m", recogniser, "keyed.csv", "--sentence-column", "none")[1] == 1


def test_columns_can_be_named_by_their_header(cli):
    rows = [
        f"{label};{word};{s}\n" for s, rows in enumerate(SENTENCES) for word, label in rows if word != ";"
    ]
    write("satz.csv", "Marke;Wort;Satz\n" + "".join(rows))
    cli.ok(
        "learn",
        "-c",
        "satz.csv",
        "--label-column",
        "Marke",
        "--word-column",
        "Wort",
        "--sentence-column",
        "Satz",
    )
    assert counts(cli, CLEAN) == ALL_FOUND
    assert "Marke, Wort, Satz" in cli.refused("learn", "-c", "satz.csv", "--header", "--label-column", "Tag")


def test_many_real_labels_can_be_insisted_on(cli):
    write("syllables", "".join(f"s{k % 40} c{k}\n" + "\n" * (k % 2) for k in range(1100)))
    arguments = ["learn", "-c", "syllables", "-t", write("t", "U:%x[0,0]\n"), "--iter", "1"]
    assert "--label-column 1" in cli.refused(*arguments)
    assert "1,100 labels" in cli.ok(*arguments, "--label-column", "1").err
    cli.ok("crf_learn", "-m1", "t", "syllables", "model.crf")


def test_the_drop_in_commands_guess_nothing(cli):
    write("t", "U:%x[0,0]\n")
    rows = (OTHER / "misc-key.conllu").read_text().split("\n")
    write("plain.conllu", "\n".join(row for row in rows if not row.startswith("#")))
    cli.ok("crf_learn", "t", "plain.conllu", "model.crf")
    assert "name=B-LOC" in crftool.load("model.crf").labels
    cli.ok("crf_learn", "t", CASES / "same/comments-as-wide-as-rows.conll", "model.crf")
    assert "domain=train" in crftool.load("model.crf").labels
    assert cli.ok("crf_test", "-m", "model.crf", stdin=b"Marie Curie was here\n").text.count("\t") == 4


def test_the_peoples_dailys_brackets_are_not_part_of_words_or_tags(cli):
    text = "迈向/v  [中央/n  人民/n]nt  1/2/m  。/w\n" * 3
    cli.ok("learn", "-c", write("daily", text))
    assert crftool.load("model.crf").tag(["中央", "1/2"]) == ["n", "m"]
    assert cli.ok("tag", "daily").text == text
    assert cli.ok("tag", "--input-format", "word-tag", stdin="迈向 。\n".encode()).text == "迈向/v 。/w\n"


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("numbered.tsv", "1\tFerries", "n/a\tFerries"),
        ("numbered.tsv", "\n2\t", "\n2.0\t"),
        ("sentence-named-once.csv", ",leave,O\n", ",leave,O\n,,\n"),
        ("sentence-on-each-row.csv", "sentence_id", "sep=;\nsentence_id"),
        ("doccano.jsonl", '20, "LOC"', '20, " LOC "'),
    ],
)
def test_blemishes_change_nothing(cli, recogniser, name, old, new):
    text = (CASES / "same" / name).read_text()
    assert old in text
    cli.ok("learn", "-c", write(name, text.replace(old, new)))
    assert counts(cli, name) == counts(cli, CLEAN) == counts(cli, "-m", recogniser, name) == ALL_FOUND


def test_a_title_above_a_spreadsheets_header_is_named(cli):
    titled = "My corpus,,\n,,\n" + (CASES / "same/sentence-named-once.csv").read_text()
    assert "titled.csv:3: this row looks like the header" in cli.refused(
        "learn", "-c", write("titled.csv", titled)
    )


def test_tagged_output_with_two_columns_of_labels_names_both(cli):
    nested = OTHER / "nested-labels.tsv"
    cli.ok("learn", "-c", nested, "--label-column", "2", "-c", CLEAN, "--dev", CLEAN)
    write("tagged", cli.ok("tag", nested).out)
    assert "--label-column 2 or --label-column 3" in cli.refused("eval", "--tagged", "tagged")
    assert counts(cli, "--tagged", "tagged", "--label-column", "2") == ALL_FOUND
    assert "must be the last" in cli.refused(
        "eval", "--tagged", write("f.csv", "word,prediction,gold\na,O,O\n")
    )


def test_columns_with_names_are_matched_by_name(cli):
    cli.ok("learn", "-c", write("a.csv", "word,pos,tag\na,N,B-X\nb,V,O\n"), "-t", write("t", "U:%x[0,1]\n"))
    assert scores(cli, write("b.csv", "word,lemma,POS,tag\ne,e,N,B-X\nf,f,V,O\n"))["accuracy"] == 1
    assert scores(cli, write("c.csv", "token,upos,label\ne,N,B-X\nf,V,O\n"))["accuracy"] == 1
    assert "named pos" in cli.refused("eval", write("d.csv", "word,lemma,upos,tag\ne,e,N,B-X\n"))


def test_a_header_that_fits_two_ways(cli):
    assert "--label-column 1 or" in cli.refused(
        "learn", "-c", write("a.csv", "word,label,tag\na,X,P\nb,Y,Q\n")
    )
    rows = "text,token,label\n" + "to Oslo now,to,O\nto Oslo now,Oslo,B-LOC\n"
    assert crftool.train(write("b.csv", rows)).tag(["to", "Oslo"]) == ["O", "B-LOC"]


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("f.csv", "text,labels\nTom left Oslo,B-PER\nWe saw it,O\n"),
        ("f.csv", "id,text\n1,We left Oslo today.\n2,We saw Lima.\n"),
        ("f", "1\tWe left Oslo today.\n2\tWe saw it.\n"),
    ],
)
def test_a_sentence_on_each_row_without_its_tags_is_refused(cli, recogniser, name, rows):
    commands = [["learn", "-c"], ["eval", "-m", recogniser]]
    for command in commands if name == "f.csv" else [*commands, ["tag", "-m", recogniser]]:
        assert "holds whole sentences" in cli.refused(*command, write(name, rows))


def test_webannos_offsets_are_not_words(cli):
    blocks = []
    for s, rows in enumerate(SENTENCES, 1):
        starts = itertools.accumulate((len(word) + 1 for word, _ in rows), initial=0)
        lines = (
            f"{s}-{k}\t{at}-{at + len(w)}\t{w}\t{x}\t\n"
            for k, ((w, x), at) in enumerate(zip(rows, starts, strict=False), 1)
        )
        blocks.append("#Text=Some words\n" + "".join(lines))
    cli.ok("learn", "-c", write("f.tsv", "#FORMAT=WebAnno TSV 3.3\n\n" + "\n".join(blocks)))
    assert counts(cli, CLEAN) == counts(cli, "f.tsv") == ALL_FOUND


def test_a_new_document_starts_a_new_sentence(cli, recogniser):
    rows = [
        f'{s // 2},{s % 2 * (s > 6)},"{w}",{x}\n'
        for s, rows in enumerate(SENTENCES)
        for w, x in rows
        if s % 2 == 0 or s > 6
    ]
    assert (
        scores(cli, "-m", recogniser, write("f.csv", "doc_id,sent_id,word,tag\n" + "".join(rows)))[
            "sentences"
        ]
        == 11
    )


def test_one_numbered_row_is_enough_on_a_pipe(cli, recogniser):
    record = cli.ok("tag", "-m", recogniser, "--format", "jsonl", stdin=b"1\tBergen\n\n").out
    assert json.loads(record)["tokens"] == ["Bergen"]


def test_a_model_never_writes_over_labels_of_another_kind(cli, recogniser):
    row = "1\tBergen\t_\tPROPN\t_\t_\t_\t_\t_\t"
    (label,) = crftool.load(recogniser).tag(["Bergen"])
    assert cli.ok("tag", "-m", recogniser, write("f.conllu", row + "_\n")).text == f"{row}Label={label}\n\n"
    record = {"tokens": ["to", "Bergen"], "labels": ["IN", "NNP"]}
    written = json.loads(cli.ok("tag", "-m", recogniser, stdin=json.dumps(record).encode()).out)
    assert written == record | {"predictions": ["O", "B-LOC"]}


def test_columns_whose_cells_have_a_mark_are_not_tagged_words(cli):
    cli.ok("learn", "-c", write("f", "w_to p_IN O\nw_Oslo p_NNP B-LOC\n\n" * 2))
    assert cli.ok("tag", stdin=b"w_to p_IN\nw_Oslo p_NNP\n").text == "w_to\tp_IN\tO\nw_Oslo\tp_NNP\tB-LOC\n\n"


@pytest.mark.parametrize(
    ("line", "row"), [("to/IN/O Oslo/NNP/B-LOC", ("Oslo", "NNP")), ("to_O Oslo_B_LOC in_O", "Oslo")]
)
def test_further_marks_in_tagged_words(cli, line, row):
    cli.ok("learn", "-c", write("f", f"{line}\n" * 3))
    assert crftool.load("model.crf").tag([row])[0] in ("B-LOC", "B_LOC")
    assert cli.ok("tag", "f").text == f"{line}\n" * 3


@pytest.mark.parametrize(
    "rows",
    [
        "Oslo B-NP LOC\nto O O\nin O O\n",
        "B NN\nI VB\nB DT\n",
        "毎日 名詞 固有 名 地名\n" * 4 + "の 助詞 連体 助 無\n",
        "โรงพยาบาล N\n",
    ],
)
def test_the_last_column_stays_the_label_unless_it_plainly_is_not(cli, rows):
    rows = write("f", rows + "\n" + rows.partition("\n")[0].rpartition(" ")[0] + " other\n")
    labels = {line.split()[-1] for line in Path(rows).read_text().splitlines() if line}
    assert set(crftool.train(rows).labels) == labels


def test_a_long_thai_word_and_a_new_label_on_a_hash_are_rows(cli, recogniser):
    for rows in ("โรงพยาบาล\n", "to O\n\n# MONEY\n4 B-LOC\n"):
        assert cli.ok("tag", "-m", recogniser, stdin=rows.encode()).text.count("\t") == len(rows.split())


def test_files_that_cannot_share_an_output_are_tagged_one_at_a_time(cli, recogniser):
    for name in ("label-studio.json", "sentence-named-once.csv"):
        assert "one at a time" in cli.refused("tag", "-m", recogniser, *[CASES / "same" / name] * 2)
    assert "--separator ','" in cli.refused(
        "tag", "-m", recogniser, stdin=b"Sentence #,Word\nSentence: 1,Oslo\n"
    )


def test_a_blank_first_column_takes_constraints(cli, recogniser):
    assert (
        cli.ok("tag", "-m", recogniser, "--constrain", stdin=b"_\tto\n_\tBergen\n").text.split()[-1]
        == "B-LOC"
    )
