"""Label Studio's tasks: data, people's annotations of it, and models' predictions."""

from typing import Any

from crftool.corpus.formats.records import Record
from crftool.corpus.formats.span_records import Tool
from crftool.corpus.open_file import OpenFile
from crftool.corpus.spans import Document, Place, Span, span_in
from crftool.settings import LABEL_STUDIO


class LabelStudio(Tool):
    format = LABEL_STUDIO

    def __init__(self, file: OpenFile) -> None:
        super().__init__(file)
        self._tags: dict[str, Any] = {}  # the names in the project's labelling interface, once they are seen

    def document(self, record: Record, place: Place) -> Document:
        data = record["data"] if isinstance(record.get("data"), dict) else record
        annotations = _objects(record.get("annotations", record.get("completions")))
        finished = [each for each in annotations if not (each.get("was_cancelled") or each.get("skipped"))]
        chosen = next(
            (each for each in finished if each.get("ground_truth")), finished[-1] if finished else {}
        )
        results = self._spans_among(chosen.get("result"))
        for result in results[:1] or self._spans_among(
            next(iter(_objects(record.get("predictions"))), {}).get("result")
        ):
            self._tags = self._tags or {
                name: result[name] for name in ("from_name", "to_name") if name in result
            }

        strings = [name for name, value in data.items() if isinstance(value, str)]
        likely = [name for name in ("text", self._tags.get("to_name")) if name in strings] or strings
        text = self.text_in(data, likely[0] if len(set(likely)) == 1 or "text" in likely else "text", place)
        if not finished:
            return Document(
                place, text, (), "cancelled tasks" if annotations else "tasks that are not annotated"
            )
        if len(finished) > 1 and not self.file.purpose.writes_back:
            self.file.remarks.counts[
                "further annotations of a task (the ground truth or the last stays)"
            ] += len(finished) - 1
        values = [result["value"] for result in results]
        spans = [span_in({**value, "labels": label}, place) for value in values for label in value["labels"]]
        return Document(place, text, spans)

    def _spans_among(self, results: Any) -> list[Record]:
        """Less the relations, choices and notes."""
        return [
            result
            for result in _objects(results)
            if isinstance(result.get("value"), dict)
            and isinstance(result["value"].get("labels"), list)
            and self.file.reading.label_column in (None, result.get("from_name"))
        ]

    def with_suggestions(self, record: Record, spans: list[Span]) -> Record:
        tags = {"from_name": self.file.reading.label_column or "label", "to_name": "text", **self._tags}
        results = [
            {
                **tags,
                "type": "labels",
                "value": {"start": span.start, "end": span.end, "text": span.text, "labels": [span.label]},
                "score": span.probability,
            }
            for span in spans
        ]
        prediction: Record = {"model_version": "crftool", "result": results}
        if probabilities := [span.probability for span in spans if span.probability is not None]:
            prediction["score"] = min(probabilities)  # by which the least certain tasks can come first
        task = record if isinstance(record.get("data"), dict) else {"data": record}
        return {**task, "predictions": [*_objects(task.get("predictions")), prediction]}


def _objects(value: Any) -> list[Record]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
