"""Spans as HTML, on pages and in notebooks."""

import copy
import pickle
from html.parser import HTMLParser

import crftool

from corpora import CLEAN, RECORDS, SENTENCES, lines_of
from support import write

HOSTILE = '</p><script>alert(1)</script> & "Bergen" <img src=x>'
OURS = {"meta", "title", "style", "main", "div", "section", "header", "bdi", "p", "mark", "dl", "dt", "dd"}


class Page(HTMLParser):
    """A page's paragraphs, and its marks as their text, label and whether they are outlined."""

    def __init__(self, content):
        super().__init__()
        self.paragraphs, self.marks, self.opened = [], [], []
        self.feed(content)
        assert not self.opened

    def handle_starttag(self, tag, attributes):
        assert tag in OURS | {"table", "caption", "tr", "th", "td"}
        found = dict(attributes)
        if tag in ("p", "mark"):
            self.opened.append(["", found.get("data-label"), "class" in found])

    def handle_data(self, data):
        for each in self.opened:
            each[0] += data

    def handle_endtag(self, tag):
        if tag == "mark":
            self.marks.append(tuple(self.opened.pop()))
        elif tag == "p":
            self.paragraphs.append(self.opened.pop()[0])


def test_texts_and_labels_stay_text(cli):
    crftool.train([{"text": HOSTILE, "label": [[33, 39, '"><b>']]}], l2=0.01).save("model.crf")
    page = Page(cli.ok("tag", "--text", "--format", "html", stdin=HOSTILE.encode()).text)
    assert page.paragraphs == [HOSTILE]
    assert page.marks == [
        ("Bergen", f'"><b> {crftool.load("model.crf").spans(HOSTILE)[0].probability:.2f}', False)
    ]


def test_several_files_of_any_format_make_one_page(cli, recogniser):
    out = cli.ok("tag", "-m", recogniser, "--format", "html", CLEAN, write("f", lines_of(*RECORDS))).text
    assert out.count("<!DOCTYPE") == 1 and len(Page(out).marks) == 50
    assert Page(out).paragraphs[0] == " ".join(word for word, _ in SENTENCES[0])


def test_eval_shows_only_the_sentences_with_errors(cli, recogniser, tiny_parts):
    first = RECORDS[0]
    wrong = {**first, "label": [[*first["label"][0][:2], "PER"], *first["label"][1:]]}
    write("f", lines_of(*RECORDS * 9, wrong))
    page = Page(cli.ok("eval", "-m", recogniser, "--format", "html", "f").text)
    assert page.paragraphs[0].startswith("1 of ") and page.paragraphs[1:] == [first["text"]] * 2
    assert [(text, label[:3]) for text, label, is_wrong in page.marks if is_wrong] == [
        ("Bergen", "PER"),
        ("Bergen", "LOC"),
    ]
    tagged = write("tagged", "a O O\nb B-X O\n\nc B-X B-X\n")
    assert Page(cli.ok("eval", "--tagged", "--format", "html", tagged).text).marks == [("b", "X", True)]


def test_review_shows_both_versions(cli):
    write("f", "to O\n<Oslo> B-LOC\n\n" * 30 + "to O\n<Oslo> O\n")
    page = Page(cli.ok("review", "-c", "f", "--format", "html").text)
    assert page.marks == [("<Oslo>", "O", False), ("<Oslo>", "B-LOC", False)]


def test_results_show_themselves_in_a_notebook_and_are_still_lists(recogniser):
    tagger, text = crftool.load(recogniser), RECORDS[0]["text"]
    results = [tagger.spans(text), tagger.spans_batch([text]), tagger.chunks(text.split())]
    for result in (*results, crftool.suggest(tagger, [{"text": text}])):
        assert [mark[0] for mark in Page(result._repr_html_()).marks] == ["Bergen", "Stavanger"]
    for result in results:
        for again in (pickle.loads(pickle.dumps(result)), copy.copy(result)):
            assert type(again) is list and again == result
    assert "100.00" in tagger.evaluate(CLEAN)._repr_html_()
