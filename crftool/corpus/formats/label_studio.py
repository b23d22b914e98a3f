"""Label Studio's tasks: data, people's annotations of it, and models' predictions.

A result says which tag of the project's interface made it (`from_name`), and in which text (`to_name`).
"""

from collections.abc import Sequence

from crftool.corpus.formats.span_records import Tool
from crftool.corpus.guesses.fields import Fields
from crftool.corpus.places import Place
from crftool.corpus.spans import Document, Record, Span, objects_in, span_in
from crftool.safe_text import quoted
from crftool.settings import LABEL_STUDIO

USUAL_TAGS = "label:text"
FURTHER_ANNOTATIONS = "further annotations of a task (the ground truth or the last stays)"


class LabelStudio(Tool):
    """Its label field is FROM_NAME:TO_NAME."""

    format = LABEL_STUDIO

    def settle(self, records: Sequence[Record]) -> Fields:
        tags = self._tags(records)
        return Fields(self.file.reading.word_column or self._text_field(records, tags), tags)

    def _tags(self, records: Sequence[Record]) -> str:
        given, shape = self.file.reading.label_column, self.file.expected.shape
        work = [
            each for task in records for each in (*_annotations(task), *objects_in(task.get("predictions")))
        ]
        results = [result for each in work for result in _with_spans(each)]
        used = [f"{result.get('from_name', 'label')}:{result.get('to_name', 'text')}" for result in results]
        learned = [shape.label_name] if shape.label_name and shape.format == LABEL_STUDIO else []
        for tags in (*used, *learned):
            if given in (None, tags.partition(":")[0]):
                return tags
        if not given:
            return USUAL_TAGS
        if used and not self.file.purpose.writes_back:
            names = ", ".join(sorted({tags.partition(":")[0] for tags in used}))
            raise self.file.error(f"no span has the from_name {quoted(given)}; there are {names}")
        return f"{given}:text"

    def _text_field(self, records: Sequence[Record], tags: str) -> str:
        data = _data(records[0]) if records else {}
        texts = [name for name, value in data.items() if isinstance(value, str)]
        for name in (self.file.expected.shape.word_name, "text", tags.partition(":")[2]):
            if name and name in texts:
                return name
        return texts[0] if len(texts) == 1 else "text"

    def document(self, record: Record, place: Place) -> Document:
        text = self.text_in(_data(record), place)
        annotations = _annotations(record)
        finished = [each for each in annotations if not (each.get("was_cancelled") or each.get("skipped"))]
        if not annotations:
            is_untouched = not record.get("predictions")
            return Document(place, text, (), "tasks that are not annotated", is_untouched=is_untouched)
        if not finished:
            return Document(place, text, (), "cancelled tasks")
        if len(finished) > 1 and not self.file.purpose.writes_back:
            self.file.remarks.counts[FURTHER_ANNOTATIONS] += len(finished) - 1
        chosen = next((each for each in finished if each.get("ground_truth")), finished[-1])
        wanted = self.file.reading.label_column
        values = [each["value"] for each in _with_spans(chosen) if wanted in (None, each.get("from_name"))]
        spans = [span_in({**value, "labels": label}, place) for value in values for label in value["labels"]]
        return Document(place, text, spans)

    def with_suggestions(self, record: Record, spans: list[Span]) -> Record:
        from_name, _, to_name = self.fields.label.partition(":")
        results = [
            {
                "from_name": from_name,
                "to_name": to_name,
                "type": "labels",
                "value": {"start": span.start, "end": span.end, "text": span.text, "labels": [span.label]},
                "score": span.probability,
            }
            for span in spans
        ]
        prediction: Record = {"model_version": "crftool", "result": results}
        if probabilities := [span.probability for span in spans if span.probability is not None]:
            prediction["score"] = min(probabilities)  # by which the least certain tasks can come first
        task = {"data": record} if _data(record) is record else record
        return {**task, "predictions": [*objects_in(task.get("predictions")), prediction]}


def _data(task: Record) -> Record:
    """A task that is still to be imported may be its data alone."""
    data = task.get("data")
    return data if isinstance(data, dict) else task


def _annotations(task: Record) -> list[Record]:
    return objects_in(task.get("annotations", task.get("completions")))


def _with_spans(work: Record) -> list[Record]:
    """The results of an annotation or prediction, less its relations, choices and notes."""
    results = [each for each in objects_in(work.get("result")) if isinstance(each.get("value"), dict)]
    return [each for each in results if isinstance(each["value"].get("labels"), list)]
