"""A template's all-unigram and all-bigram twins, measured side by side."""

import logging
import multiprocessing
from dataclasses import replace
from typing import Any

from crftool.bench.measurement import measure
from crftool.corpus.sentences import Sentences
from crftool.errors import CrftoolError
from crftool.features.template import EDGE, NODE, Template
from crftool.settings import Settings

log = logging.getLogger(__name__)


def twin(template: Template, kind: str) -> Template:
    """Every line as that kind, except that both twins have plain transitions."""
    texts: dict[str, None] = {}
    for line in template.lines:
        if line.macros or line.kind == NODE:
            # A line that changes kind must not come to share its name with another.
            clash = any(
                x.name[1:] == line.name[1:] and x.kind == kind and x.text[1:] != line.text[1:]
                for x in template.lines
            )
            texts[kind + (line.text if clash and line.kind != kind else line.text[1:])] = None
    texts[EDGE] = None
    return replace(template, lines=Template.of(list(enumerate(texts, 1)), template.source).lines)


def compare(
    corpus: Sentences, test: Sentences | None, template: Template, settings: Settings
) -> dict[str, Any]:
    """Each twin is measured in a process of its own, so that its peak memory is its own."""
    settings = replace(settings, threads=settings.thread_count)
    few = corpus.head(20, 200)
    log.info("Warming up, so that compiling is left out.")
    _apart(few, few if test else None, twin(template, NODE), replace(settings, min_count=1))
    twins = {}
    for name, kind in (("unigram", NODE), ("bigram", EDGE)):
        log.info("Measuring the %s twin.", name)
        twins[name] = _apart(corpus, test, twin(template, kind), settings)
    unigram, bigram = twins.values()
    ratios = {name: bigram[name] / unigram[name] for name in ("weights", "peak_bytes", "tokens_per_second")}
    ratios |= {
        name: bigram[name]["seconds"] / unigram[name]["seconds"]
        for name in ("scaled", "logsumexp", "epoch", "test")
        if name in unigram
    }
    sizes = {name: unigram[name] for name in ("sentences", "tokens", "labels")}
    return {
        "template": template.source,
        "type": settings.type,
        **sizes,
        "threads": settings.threads,
        **twins,
        "ratios": ratios,
    }


def _apart(*arguments: Any) -> dict[str, Any]:
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_answer, args=(sender, arguments))
    process.start()
    sender.close()
    try:
        answer: dict[str, Any] | Exception = receiver.recv()
    except EOFError:
        raise CrftoolError(
            "the measuring process died, perhaps for lack of memory; try -f 3 or --sparse"
        ) from None
    finally:
        process.kill()
        process.join()
    if isinstance(answer, Exception):
        raise answer
    return answer


def _answer(sender: Any, arguments: Any) -> None:
    try:
        sender.send(measure(*arguments))
    except (CrftoolError, MemoryError) as error:
        sender.send(error)
    except KeyboardInterrupt:  # the parent has it too, and reports it
        pass
