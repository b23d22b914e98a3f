"""Put CoNLL-2000 beside this script. Usage: download.py [URL or FOLDER]"""

import gzip
import hashlib
import sys
import zlib
from pathlib import Path
from urllib.request import urlopen

SITE = "https://www.clips.uantwerpen.be/conll2000/chunking"
SHA256 = {
    "train.txt": "82033cd7a72b209923a98007793e8f9de3abc1c8b79d646c50648eb949b87cea",
    "test.txt": "73b7b1e565fa75a1e22fe52ecdf41b6624d6f59dacb591d44252bf4d692b1628",
}


def read(source: str, name: str) -> bytes:
    if source.startswith(("http://", "https://")):
        with urlopen(f"{source.rstrip('/')}/{name}.gz", timeout=60) as response:
            return gzip.decompress(response.read())
    plain, packed = Path(source, name), Path(source, f"{name}.gz")
    return gzip.decompress(packed.read_bytes()) if packed.exists() else plain.read_bytes()


def download(source: str, folder: Path) -> None:
    for name, expected in SHA256.items():
        try:
            content = read(source, name)
        except (OSError, EOFError, zlib.error) as error:
            sys.exit(f"cannot get {name} from {source} ({error}); README.md names another source")
        if hashlib.sha256(content).hexdigest() != expected:
            sys.exit(f"{name} from {source} has the wrong SHA-256, and was not saved")
        (folder / f"{name}.part.txt").write_bytes(content)
        (folder / f"{name}.part.txt").replace(folder / name)
        print(f"saved {folder / name}", file=sys.stderr)


if __name__ == "__main__":
    download(sys.argv[1] if len(sys.argv) > 1 else SITE, Path(__file__).parent)
