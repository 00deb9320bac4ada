"""Finding the parts of each feature package by name, such as its `tables` or `pages`."""

import importlib
from functools import cache
from pathlib import Path
from types import ModuleType

_ROOT = Path(__file__).parent


@cache
def parts(name: str) -> tuple[ModuleType, ...]:
    """Import every `app/*/NAME.py` and `app/*/NAME/*.py`."""
    files = sorted([*_ROOT.glob(f"*/{name}.py"), *_ROOT.glob(f"*/{name}/[!_]*.py")])
    return tuple(
        importlib.import_module(".".join(file.relative_to(_ROOT.parent).with_suffix("").parts))
        for file in files
    )
