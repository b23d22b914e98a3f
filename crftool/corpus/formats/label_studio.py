"""Label Studio's tasks: data, people's annotations of it, and models' predictions.

A result says which control of the project's interface made it (`from_name`), and in which text (`to_name`).
One control is read, and is named here as FROM_NAME:TO_NAME.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from crftool.base.safe_text import quoted
from crftool.base.settings import LABEL_STUDIO
from crftool.corpus.formats.records import Batch
from crftool.corpus.formats.span_records import OTHER_ANNOTATORS, Tool
from crftool.corpus.guesses.fields import Fields
from crftool.corpus.open_file import OpenFile
from crftool.corpus.places import Place
from crftool.corpus.spans.document import Document, Record, Span, Status
from crftool.corpus.spans.parsing import objects_in, span_in

FURTHER_ANNOTATIONS = "further annotations of a task (the ground truth or the last stays)"
ADDRESS = re.compile(r"(?:(?:https?|s3|gs|azure-blob|upload)://|/data/)\S+")
# The offsets of these types of result count in something other than one plain text.
NOT_PLAIN_TEXT = {"hypertextlabels": "HTML", "paragraphlabels": "a dialogue's paragraphs"}


class LabelStudio(Tool):
    """The reader and writer of Label Studio's tasks. Its `fields.label` is the control that is read."""

    format = LABEL_STUDIO
    usual_fields = Fields("text", "label:text")

    @classmethod
    def settle(cls, file: OpenFile, first: Batch) -> Fields:
        values: dict[str, list[Record]] = defaultdict(list)
        for task in first.records:
            for work in (*_annotations(task), *objects_in(task.get("predictions"))):
                for result in _with_spans(work):
                    values[_control_of(result)].append(result["value"])
        control = _choose_control(file, values)
        return Fields(file.reading.word_column or _text_field(file, first.records, control), control)

    def data_of(self, record: Record) -> Record:
        return {name: value for name, value in _data(record).items() if name != self.fields.word}

    def bare_record(self, text: str) -> Record:
        return {"data": super().bare_record(text)}

    def document(self, record: Record, place: Place) -> Document:
        annotations = _annotations(record)
        self._check_is_plain_text(annotations, place)
        text = self.text_in(_data(record), place)
        finished = [each for each in annotations if not (each.get("was_cancelled") or each.get("skipped"))]
        wanted = [each for each in finished if self.is_wanted(_annotator_of(each))]
        spans = self._spans(wanted, place) if wanted else []
        self._check_is_no_address(text, spans, place)
        if not annotations:
            status = Status.PREDICTED if record.get("predictions") else Status.UNTOUCHED
            return Document(place, text, (), "tasks that are not annotated", status=status)
        left_out_as = None
        if not wanted:
            left_out_as = OTHER_ANNOTATORS if finished else "cancelled tasks"
        return Document(place, text, spans, left_out_as, status=Status.ANNOTATED)

    def _spans(self, annotations: list[Record], place: Place) -> list[Span]:
        """Return the control's spans in the ground truth, or else in the last annotation."""
        chosen = next((each for each in annotations if each.get("ground_truth")), annotations[-1])
        passed_over = [FURTHER_ANNOTATIONS] * (len(annotations) - 1)
        spans = []
        for result in _with_spans(chosen):
            control, value = _control_of(result), result["value"]
            if control == self.fields.label:
                spans += [span_in({**value, "labels": label}, place) for label in value["labels"]]
            else:
                passed_over.append(f"spans of another control (for those, --label-column {control})")
        if not self.file.purpose.writes_back:
            self.file.remarks.counts.update(passed_over)
        return spans

    def _check_is_plain_text(self, annotations: list[Record], place: Place) -> None:
        """Refuse results in HTML or in a dialogue, unless the user has named another control."""
        for result in (each for work in annotations for each in objects_in(work.get("result"))):
            result_type, value = str(result.get("type")), result.get("value")
            is_in_html = result_type == "labels" and isinstance(value, dict) and "startOffset" in value
            is_other_control = self.file.reading.label_column and _control_of(result) != self.fields.label
            if (result_type in NOT_PLAIN_TEXT or is_in_html) and not is_other_control:
                medium = NOT_PLAIN_TEXT.get(result_type, "HTML")
                cause = f"the offsets of Label Studio's {result_type} count in {medium}"
                raise place.error(f"{cause}; crftool reads only the Labels of a Text tag")

    def _check_is_no_address(self, text: str, spans: list[Span], place: Place) -> None:
        """Refuse a task that only says where its text is, unless the user has named that field."""
        if self.file.reading.word_column or not ADDRESS.fullmatch(text):
            return
        if spans:
            is_text_elsewhere = not all(span.text == text[span.start : span.end] for span in spans)
        else:  # A corpus of messages may have one that is only a link, but not one to an uploaded text.
            is_text_elsewhere = not text.startswith("http") or ".txt" in text
        if is_text_elsewhere:
            raise place.error(
                f"{quoted(self.fields.word)} holds the URL {quoted(text, 60)}, and the export lacks the"
                " text that is there; put each text in the place of its URL"
            )

    def with_suggestions(self, record: Record, spans: list[Span]) -> Record:
        """Return the task with the spans as one more prediction. Its annotations stay as they are."""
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
            prediction["score"] = min(probabilities)  # This lets the least certain tasks come first.
        task = {"data": record} if _data(record) is record else record
        return {**task, "predictions": [*objects_in(task.get("predictions")), prediction]}


def _choose_control(file: OpenFile, values_by_control: dict[str, list[Record]]) -> str:
    """Return the control that the user names, or that suits the model, or that has the most spans."""
    given, shape, labels = file.reading.label_column, file.expected.shape, file.expected.labels
    learned = shape.label_name if shape.format == LABEL_STUDIO else None
    controls = [*values_by_control, *filter(None, [learned])]
    if given:
        controls = [each for each in controls if given in (each, each.partition(":")[0])]
    if given and not controls:
        if values_by_control and not file.purpose.writes_back:
            raise file.error(
                f"no span is of the control {quoted(given)}; there are {', '.join(values_by_control)}"
            )
        return given if ":" in given else f"{given}:text"

    def priority(control: str) -> tuple[bool, bool, bool, int]:
        control_values = values_by_control.get(control, [])
        types = {str(label) for value in control_values for label in value["labels"]}
        has_models_types = labels is not None and not types.isdisjoint(labels.chunking.types)
        return (
            control == learned and bool(control_values),
            has_models_types,
            control == learned,
            len(control_values),
        )

    return max(controls, key=priority, default=LabelStudio.usual_fields.label)


def _text_field(file: OpenFile, tasks: Sequence[Record], control: str) -> str:
    """Return the key of the data that the control's spans quote; or else the likeliest by its name."""
    shape = file.expected.shape
    text_fields = [
        name for task in tasks[:1] for name, value in _data(task).items() if isinstance(value, str)
    ]
    to_name = control.partition(":")[2]
    names = [shape.word_name, to_name] if control == shape.label_name else [to_name, shape.word_name]
    likely = [name for name in (*names, "text") if name and name in text_fields]
    quotes = [
        (_data(task), result["value"]["text"])
        for task in tasks
        for work in _annotations(task)
        for result in _with_spans(work)
        if _control_of(result) == control and isinstance(result["value"].get("text"), str)
    ]
    quotes_found = {
        name: sum(quote in str(data.get(name)) for data, quote in quotes) for name in (*likely, *text_fields)
    }
    best = max(quotes_found, key=quotes_found.__getitem__, default="text")
    return best if likely or quotes_found.get(best) or len(text_fields) == 1 else "text"


def _data(task: Record) -> Record:
    """Return a task's data. One that is still to be imported may be its data alone."""
    data = task.get("data")
    return data if isinstance(data, dict) else task


def _annotations(task: Record) -> list[Record]:
    """Return a task's annotations, which some exports call completions."""
    return objects_in(task.get("annotations", task.get("completions")))


def _annotator_of(annotation: Record) -> object:
    user = annotation.get("completed_by")
    return user.get("id") if isinstance(user, dict) else user


def _control_of(result: Record) -> str:
    return f"{result.get('from_name', 'label')}:{result.get('to_name', 'text')}"


def _with_spans(work: Record) -> list[Record]:
    """Return the results of an annotation or prediction, less its relations, choices and notes."""
    results = [each for each in objects_in(work.get("result")) if isinstance(each.get("value"), dict)]
    return [each for each in results if isinstance(each["value"].get("labels"), list)]
