import math

import pytest

import crftool
from crftool.compat import crfpp


@pytest.fixture
def example(shared):
    folder = shared / "expected/chunking"
    return crfpp.Tagger(f"-m {folder / 'model'} -v 3 -n2"), folder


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
    assert crfpp.Tagger(f"--model={chunker}").parse("the DT\ncat NN\n") == "the\tDT\tB-NP\ncat\tNN\tI-NP\n\n"


def test_a_constructor_raises_and_other_calls_say_what_failed(chunker):
    tagger = crfpp.Tagger(f"-m {chunker}")
    for failing in (lambda: crfpp.Tagger("-m nowhere"), lambda: crfpp.Model(""), tagger.prob):
        with pytest.raises(RuntimeError):
            failing()
    assert tagger.add("alone") is False
    assert (tagger.size(), tagger.what()) == (0, "expected at least 2 columns, found 1")
    assert tagger.parse("the DT\nalone\n") is None


def test_parse_keeps_every_column_of_ragged_rows(chunker):
    assert (
        crfpp.Tagger(f"-m {chunker}").parse("the DT x y\ncat NN\n")
        == "the\tDT\tx\ty\tB-NP\ncat\tNN\tI-NP\n\n"
    )


def test_costs_add_up_to_the_paths_probability_under_any_cost_factor(chunker, recogniser):
    model = crfpp.Model(f"-m {chunker} -v1")
    tagger = crfpp.Tagger(f"-m {recogniser}")
    assert tagger.set_model(model)
    assert (tagger.vlevel(), tagger.xsize(), crfpp.VERSION) == (1, 2, "0.59")
    assert tagger.dsize() == model.createTagger().dsize() == crftool.load(chunker).training["weights"]
    assert model.getTemplate().endswith("\nB\n")
    best = []
    for factor in (1, 2):
        tagger.set_cost_factor(factor)
        assert tagger.parse("the DT\ncat NN\n") == tagger.toString()
        first, second = tagger.y(0), tagger.y(1)
        step = tagger.next_transition_cost(0, first, second)
        assert step == tagger.prev_transition_cost(1, second, first)
        best.append(tagger.best_cost(1, second))
        assert best[-1] == pytest.approx(
            tagger.emission_cost(0, first) + step + tagger.emission_cost(1, second)
        )
        assert tagger.prob() == pytest.approx(math.exp(best[-1] - tagger.Z()))
        assert (tagger.cost_factor(), tagger.answer(1)) == (factor, 0)
    assert best[1] == pytest.approx(2 * best[0])


def test_parse_keeps_sentences_apart(chunker):
    tagger = crfpp.Tagger(f"-m {chunker}")
    assert tagger.parse("the DT\n\ncat NN\n") == tagger.parse("the DT") + tagger.parse("cat NN")
