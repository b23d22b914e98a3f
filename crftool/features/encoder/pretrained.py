"""Finding a pretrained encoder's files, in a folder or on the Hugging Face Hub, and checking them."""

import hashlib
import logging
import os
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from crftool.base.errors import ModelError, OptionError
from crftool.base.extras import need_extra
from crftool.base.safe_text import quoted

log = logging.getLogger(__name__)

FOLDER_VARIABLE = "CRFTOOL_ENCODER"  # It names a folder that holds a copy of a model's encoder.
CONFIG = "config.json"
# Only these files are fetched. They hold data alone: no code, and no pickles.
WEIGHTS = "model*.safetensors"
PATTERNS = (
    *(CONFIG, WEIGHTS, "model.safetensors.index.json"),
    *("tokenizer*.json", "special_tokens_map.json", "added_tokens.json"),
    *("vocab.txt", "vocab.json", "merges.txt", "sentencepiece.bpe.model"),
)
HASHED_BYTES = 1 << 20  # A file is hashed this many bytes at a time.


@dataclass(frozen=True)
class Pretrained:
    """The identity of a pretrained encoder, which a model records in place of its weights."""

    name: str  # a repository on the Hub, or the absolute path of a folder
    revision: str | None  # the repository's commit, or None for a folder
    digests: Mapping[str, str]  # each file's SHA-256, by its name

    @classmethod
    def find(cls, name: str) -> tuple["Pretrained", Path]:
        """Return the encoder that a user names and the folder of its files, which may be downloaded first."""
        check_installed()
        if Path(name).is_file():
            raise OptionError(f"{name}: is a file; name the folder that holds the whole encoder")
        if Path(name).is_dir():
            folder, revision = Path(name).resolve(), None
            name = str(folder)
        else:
            folder = _download(name, revision=None, announces=not _has_weights(_cached(name, revision=None)))
            revision = folder.name
        if not (_has_weights(folder) and (folder / CONFIG).exists()):
            raise ModelError(f"{name}: an encoder needs {CONFIG} and model.safetensors; pickles are not read")
        return cls(name, revision, _digests(folder)), folder

    def folder(self) -> Path:
        """Return a folder that holds exactly these files, which may be downloaded first."""
        check_installed()
        if given := os.environ.get(FOLDER_VARIABLE):
            folder = Path(given)
        elif self.revision is None:
            folder = Path(self.name)
        else:
            cached = _cached(self.name, self.revision)
            is_whole = cached and all((cached / name).exists() for name in self.digests)
            folder = cached if cached and is_whole else _download(self.name, self.revision, announces=True)
        found = _digests(folder)
        # A file that has been added counts too, since the library might read it in place of another.
        for name in sorted({*self.digests, *found}):
            if found.get(name) != self.digests.get(name):
                fault = "differs from what the model learned with" if name in found else "is missing"
                advice = f"set {FOLDER_VARIABLE} to a folder with an unchanged copy of {self}"
                raise ModelError(f"{folder / name}: {fault}; {advice}, or train again")
        return folder

    def __str__(self) -> str:
        return f"{self.name} at revision {self.revision}" if self.revision else self.name


def check_installed() -> None:
    need_extra("encoder", "a pretrained encoder", "torch", "transformers")


def _cached(name: str, revision: str | None) -> Path | None:
    """Return the folder in which the Hub's cache has a repository, perhaps only in part."""
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    try:
        config = try_to_load_from_cache(name, CONFIG, revision=revision)
    except HFValidationError:
        raise ModelError(f"{quoted(name)}: is neither a folder nor a name such as owner/model") from None
    return Path(config).parent if isinstance(config, str) else None


def _download(name: str, revision: str | None, announces: bool) -> Path:
    """Bring a repository's files into the Hub's cache, and return their folder. It may say so first."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    if announces:
        log.warning("downloading the encoder %s%s", name, f" at revision {revision}" if revision else "")
    shows_progress = announces and log.isEnabledFor(logging.INFO)
    try:
        with nullcontext() if shows_progress else disable_progress_bars():
            return Path(snapshot_download(name, revision=revision, allow_patterns=list(PATTERNS)))
    except Exception as error:  # The Hub's client passes on its HTTP library's errors, with no common base.
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        advice = "check the name, the network and the space on the disk"
        raise ModelError(f"{name}: is no folder, and cannot be downloaded ({cause}); {advice}") from None


def _has_weights(folder: Path | None) -> bool:
    return folder is not None and any(folder.glob(WEIGHTS))


def _digests(folder: Path) -> dict[str, str]:
    paths = sorted(path for pattern in PATTERNS for path in folder.glob(pattern))
    return {path.name: _digest(path) for path in paths}


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(HASHED_BYTES):
            digest.update(block)
    return digest.hexdigest()
