"""Ways to spread kernels, which release the interpreter lock, over threads.

numba's own `parallel=True` is not used, because it aborts after a fork or on concurrent use.
"""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class ThreadPool(ThreadPoolExecutor):
    """A thread pool whose tasks see their submitter's context variables, such as the kernels' mode."""

    def submit(self, task: Callable[..., Result], /, *arguments: Any, **keywords: Any) -> Future[Result]:
        return super().submit(copy_context().run, partial(task, *arguments, **keywords))


class Workers:
    """A thread pool in which the calling thread works too, so that Ctrl-C reaches it between items."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._helpers = ThreadPool(max(count - 1, 1))

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        results: list[Any] = [None] * len(items)
        # A helper that never begins stays queued, so it must reach the work only through what is cleared.
        waiting = deque(enumerate(partial(function, item) for item in items))

        def work() -> None:
            while True:
                try:
                    index, call = waiting.popleft()
                except IndexError:
                    return
                results[index] = call()

        helpers = [self._helpers.submit(work) for _ in range(min(self.count, len(items)) - 1)]
        try:
            work()
        finally:
            waiting.clear()
        for helper in helpers:
            if not helper.cancel():  # One that never began may be queued behind a long task.
                helper.result()
        return results

    @contextmanager
    def in_background(self, task: Generator[object, None, None]) -> Iterator[Callable[[], None]]:
        """Run a generator on another thread, and yield a function that waits for it to finish.

        With one thread, that function does the work. Leaving the block without calling it abandons the
        generator at its next yield.
        """
        abandoned = threading.Event()

        def work() -> None:
            for _ in task:
                if abandoned.is_set():
                    return

        if self.count == 1:
            with closing(task):
                yield work
            return
        helper = self._helpers.submit(work)
        try:
            yield helper.result
        finally:
            abandoned.set()
        helper.result()


def pipeline(
    items: Iterable[Item],
    transform: Callable[[Item], Result],
    deliver: Callable[[Result], object],
    threads: int,
    is_small: Callable[[Item], bool],
) -> None:
    """Transform items in parallel and deliver them in order, holding only a few at a time.

    Delivery has a thread of its own, so it never waits for the next item to arrive. A small item is done
    on the spot: its sender may be waiting for the answer, or the error.
    """
    deliveries: deque[Future[None]] = deque()

    def deliver_after(earlier: Future[None] | None, result: Future[Result]) -> None:
        if earlier:
            earlier.result()
        deliver(result.result())

    def wait(until_left: int) -> None:
        while len(deliveries) > until_left:
            deliveries.popleft().result()

    workers, delivery_thread = ThreadPool(threads), ThreadPool(1)
    try:
        for item in items:
            if threads == 1 or is_small(item):
                wait(0)
                deliver(transform(item))
            else:
                earlier = deliveries[-1] if deliveries else None
                deliveries.append(
                    delivery_thread.submit(deliver_after, earlier, workers.submit(transform, item))
                )
                wait(threads + 1)
        wait(0)
    except Exception:
        wait(0)  # Whatever came before a bad item is still delivered.
        raise
    finally:
        workers.shutdown(wait=False, cancel_futures=True)
        delivery_thread.shutdown(wait=False, cancel_futures=True)
