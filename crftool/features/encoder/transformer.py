"""Running the lower layers of a pretrained encoder, with PyTorch and Transformers."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from crftool.base.arrays import Floats
from crftool.base.errors import ModelError

FAMILIES = ("bert", "distilbert", "roberta", "xlm-roberta", "camembert")
# The upper layers serve the pretraining task. Leaving them out saves time, and costs no accuracy.
LAYER_SHARE = 2 / 3
LONGEST_WINDOW = 256  # sub-words; attention costs the square of this
SPECIAL_TOKENS = 2  # One opens each window, and one closes it.
UNUSED_POSITIONS = 2  # RoBERTa numbers its positions from 2.
ONLY_DATA = {"local_files_only": True, "trust_remote_code": False}


class Transformer:
    """A pretrained encoder and its tokeniser, in memory. It is thread-safe."""

    def __init__(self, folder: Path, name: str, layers: int | None = None, with_head: bool = False) -> None:
        """Load the lowest `layers` layers, or by default LAYER_SHARE of them. `name` is for errors.

        `with_head` loads the whole of a token-classification model instead.
        """
        with _loading(name):
            config = transformers.AutoConfig.from_pretrained(folder, **ONLY_DATA)
            if config.model_type not in FAMILIES:
                raise ValueError(f"its family is {config.model_type}, and not one of {', '.join(FAMILIES)}")
            share = 1 if with_head else LAYER_SHARE
            self.layers: int = layers or math.ceil(config.num_hidden_layers * share)
            config.num_hidden_layers = self.layers
            self._tokeniser = _load_tokeniser(folder, config)
            self._device = "cuda" if torch.cuda.is_available() else "cpu"
            self._network = _load_network(folder, config, with_head).to(self._device)
        self.width: int = config.hidden_size
        self.labels: list[str] = [label for _, label in sorted(config.id2label.items())]
        positions = min(config.max_position_embeddings - UNUSED_POSITIONS, LONGEST_WINDOW)
        self.capacity: int = positions - SPECIAL_TOKENS  # the most sub-words in a window
        self._lock = threading.Lock()  # PyTorch has its own threads, so one call runs at a time.

    def split(self, words: list[str]) -> list[list[int]]:
        """Return the numbers of each word's sub-words. A word that has none is the unknown sub-word."""
        if not words:
            return []
        texts = [word.encode(errors="replace").decode() for word in words]  # A lone surrogate is not UTF-8.
        with self._lock:
            ids = self._tokeniser(texts, add_special_tokens=False, verbose=False)["input_ids"]
        # XLM-R finds its special tokens in a text whatever it is told, and they would end or pad the window.
        special, unknown = set(self._tokeniser.all_special_ids), self._tokeniser.unk_token_id
        return [[unknown if number in special else number for number in each] or [unknown] for each in ids]

    def states(self, windows: Sequence[Sequence[int]]) -> list[Floats]:
        """Return each window's last states [sub-words, H] or, with a head, its logits [sub-words, L]."""
        tokeniser = self._tokeniser
        rows = [torch.tensor([tokeniser.cls_token_id, *window, tokeniser.sep_token_id]) for window in windows]
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=tokeniser.pad_token_id)
        mask = torch.arange(ids.shape[1]) < torch.tensor([[len(row)] for row in rows])
        with self._lock, torch.inference_mode():
            output = self._network(input_ids=ids.to(self._device), attention_mask=mask.to(self._device))
        states = output[0].cpu().numpy()
        return [states[k, 1 : 1 + len(window)] for k, window in enumerate(windows)]


def _load_tokeniser(folder: Path, config: Any) -> Any:
    # Each word is split by itself, as if after a space. A word such as "[SEP]" is only text.
    tokeniser = transformers.AutoTokenizer.from_pretrained(
        folder, add_prefix_space=True, split_special_tokens=True, **ONLY_DATA
    )
    # Without its files, a tokeniser loads all the same, with only its special tokens.
    if not len(tokeniser.all_special_ids) < len(tokeniser) <= config.vocab_size:
        raise ValueError("its tokeniser is missing, or is another encoder's")
    return tokeniser


def _load_network(folder: Path, config: Any, with_head: bool) -> Any:
    if with_head and not any(name.endswith("ForTokenClassification") for name in config.architectures or ()):
        raise ValueError("it does not label tokens; train a teacher on it with learn --encoder")
    kind = transformers.AutoModelForTokenClassification if with_head else transformers.AutoModel
    network, report = kind.from_pretrained(
        folder,
        config=config,
        use_safetensors=True,
        dtype=torch.float32,
        attn_implementation="sdpa",
        output_loading_info=True,
        **ONLY_DATA,
    )
    # Missing weights would be random. The pooler's do not matter, since its output is not used.
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise ValueError(f"it has no weights for {missing[0]}")
    return network.eval()


@contextmanager
def _loading(name: str) -> Iterator[None]:
    """Turn any failure into a one-line error, and hide the library's report on the layers left out."""
    messages = transformers.logging
    verbosity, had_bars = messages.get_verbosity(), messages.is_progress_bar_enabled()
    messages.set_verbosity_error()
    messages.disable_progress_bar()
    try:
        yield
    except Exception as error:  # The readers of weights and vocabularies raise errors with no common base.
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(f"{name}: cannot be used: {cause}") from None
    finally:
        messages.set_verbosity(verbosity)
        if had_bars:
            messages.enable_progress_bar()
