"""The check that an optional library is installed."""

from importlib.util import find_spec

from crftool.base.errors import OptionError


def need_extra(extra: str, purpose: str, *modules: str) -> None:
    """Raise an error that names the extra to install, unless all the modules can be imported."""
    if missing := [name for name in modules if not find_spec(name)]:
        advice = f"install crftool's {extra} extra, as with pip install '.[{extra}]' in its folder"
        raise OptionError(f"{purpose} needs {' and '.join(missing)}; {advice}")
