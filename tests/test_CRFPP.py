import math

import pytest

from crftool import CRFPP


@pytest.fixture
def example(shared):
    folder = shared / "expected/chunking"
    return CRFPP.Tagger(f"-m {folder / 'model'} -v 3 -n2"), folder


def test_the_binding_tells_what_crf_test_prints(example):
    tagger, folder = example
    paths = [block.splitlines() for block in (folder / "input.n3-v1.out").read_text().split("\n\n")[:3]]
    assert tagger.clear()
    for line in paths[0][1:]:
        assert tagger.add(" ".join(line.split("\t")[:2]))
    assert tagger.parse()
    assert (tagger.size(), tagger.xsize(), tagger.ysize(), tagger.x(0, 1)) == (
        len(paths[0]) - 1,
        2,
        14,
        "NNP",
    )
    for j in range(tagger.ysize()):
        joint = tagger.alpha(3, j) + tagger.beta(3, j) - tagger.emission_cost(3, j) - tagger.Z()
        assert tagger.prob(3, j) == pytest.approx(math.exp(joint))
    for rank, (head, *lines) in enumerate(paths):
        assert tagger.next()
        assert f"# {rank} {tagger.prob():.6f}" == head
        assert [f"{tagger.y2(i)}/{tagger.prob(i):.6f}" for i in range(tagger.size())] == [
            x.split("\t")[-1] for x in lines
        ]
        assert tagger.yname(tagger.y(0)) == tagger.y2(0)


def test_parse_takes_text_too(cli, chunker):
    assert CRFPP.Tagger(f"--model={chunker}").parse("the DT\ncat NN\n") == "the\tDT\tB-NP\ncat\tNN\tI-NP\n\n"


def test_failures_are_runtime_errors(chunker):
    tagger = CRFPP.Tagger(f"-m {chunker}")
    for failing in (
        lambda: CRFPP.Tagger("-m nowhere"),
        lambda: CRFPP.Tagger(""),
        lambda: tagger.add("alone"),
        tagger.prob,
    ):
        with pytest.raises(RuntimeError):
            failing()


def test_parse_keeps_sentences_apart(chunker):
    tagger = CRFPP.Tagger(f"-m {chunker}")
    assert tagger.parse("the DT\n\ncat NN\n") == tagger.parse("the DT") + tagger.parse("cat NN")
