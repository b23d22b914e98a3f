"""What happens where PyTorch and Transformers are not installed."""

import sys

from support import TRAIN


def test_the_option_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "pip install '.[encoder]'" in cli.refused("learn", "-c", TRAIN, "--encoder", "owner/name")
