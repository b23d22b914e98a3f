"""UDPipe 1 as a command, for many_labels.py: `train CORPUS MODEL`, or `tag CORPUS MODEL`."""

import sys
from pathlib import Path


def train(text: str, model: str) -> None:
    """Train the tagger alone, for 8 iterations where its default is 20. It learns lemmas too."""
    from ufal import udpipe

    reader, sentences, sentence = (
        udpipe.InputFormat.newConlluInputFormat(),
        udpipe.Sentences(),
        udpipe.Sentence(),
    )
    reader.setText(text)
    while reader.nextSentence(sentence):
        sentences.push_back(sentence)
        sentence = udpipe.Sentence()
    options = "none", "iterations=8", "none"  # of the tokeniser, the tagger and the parser
    trained = udpipe.Trainer.train(
        "morphodita_parsito", sentences, udpipe.Sentences(), *options, udpipe.ProcessingError()
    )
    Path(model).write_bytes(trained)


def tag(text: str, model: str) -> None:
    from ufal import udpipe

    loaded = udpipe.Model.load(model)
    pipeline = udpipe.Pipeline(loaded, "conllu", udpipe.Pipeline.DEFAULT, udpipe.Pipeline.NONE, "conllu")
    sys.stdout.buffer.write(pipeline.process(text).encode())


if __name__ == "__main__":
    {"train": train, "tag": tag}[sys.argv[1]](Path(sys.argv[2]).read_text("utf-8"), sys.argv[3])
