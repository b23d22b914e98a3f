import itertools
import threading
import weakref

import pytest

from crftool.base.threads import Workers, pipeline


def test_workers_keep_order_and_pass_errors_on():
    assert Workers(4).map(str, range(100)) == list(map(str, range(100)))
    with pytest.raises(ZeroDivisionError):
        Workers(4).map(lambda n: 1 / (n - 50), range(100))


@pytest.mark.parametrize("count", [1, 2])
def test_an_errand_is_done_when_it_is_finished(count):
    done = []
    with Workers(count).in_background(done.append(k) for k in range(100)) as finish:
        finish()
        assert done == list(range(100))


def test_work_goes_on_beside_an_endless_errand_which_is_then_abandoned():
    workers, began = Workers(2), threading.Event()
    with workers.in_background(began.set() for _ in itertools.count()):
        assert began.wait(60)
        assert workers.map(str, range(10)) == list(map(str, range(10)))


def test_a_helper_that_waits_behind_an_errand_holds_no_finished_work():
    workers, items = Workers(2), [set(), set()]
    with workers.in_background(None for _ in itertools.count()):
        function = lambda item: len(item)  # noqa: E731
        workers.map(function, items)
        watched = [weakref.ref(each) for each in (function, *items)]
        del function, items
        assert [each() for each in watched] == [None] * 3


def test_a_pipeline_delivers_in_order_up_to_an_error_and_nothing_after():
    delivered = []
    with pytest.raises(ZeroDivisionError):
        pipeline(range(100), lambda n: n + 0 // (n - 50), delivered.append, 3, lambda n: n % 7 == 0)
    assert delivered == list(range(50))


def test_a_pipeline_delivers_before_the_next_item_arrives():
    answered = threading.Event()

    def items():
        yield 1
        assert answered.wait(60)

    pipeline(items(), str, lambda _: answered.set(), 2, lambda _: False)
