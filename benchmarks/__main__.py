"""Rerun benchmarks and write their pages in docs/benchmarks/.

A benchmark is a module here with `measure(data: Path) -> list[Table]`. Its docstring, a title line and then
the method, opens its page.
"""

import argparse
import importlib
import platform
import re
import subprocess
import sys
import time
from pathlib import Path

from acinus.cores import usable_cores

HERE = Path(__file__).parent
PAGES = HERE.parent / "docs" / "benchmarks"
NAMES = sorted(path.stem for path in HERE.glob("*.py") if "\ndef measure(" in path.read_text())


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    processor = model[1] if model else platform.processor()
    return f"{processor} (cores used: {usable_cores()}), Python {platform.python_version()}"


def run(name: str, data: Path) -> None:
    module = importlib.import_module(f"benchmarks.{name}")
    title, _, method = (module.__doc__ or name).strip().partition("\n")
    tables = [table.markdown() for table in module.measure(data)]
    command = f"Written by `python -m benchmarks {name} --data DATA` on {hardware()}."
    page = "\n\n".join([f"# {title.rstrip('.')}", method.strip(), *tables, command]) + "\n"
    PAGES.mkdir(parents=True, exist_ok=True)
    (PAGES / f"{name}.md").write_text(page)
    print(page)


def run_apart(name: str, data: Path) -> bool:
    """In a process of its own, so that it inherits no other's memory or caches, and stops no other."""
    start = time.perf_counter()
    status = subprocess.run([sys.executable, "-m", "benchmarks", name, "--data", data]).returncode
    print(f"{name} {'failed after' if status else 'took'} {time.perf_counter() - start:.0f} s\n", flush=True)
    return not status


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(NAMES)}")
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    arguments = parser.parse_args()
    names, data = arguments.names or NAMES, arguments.data.resolve()
    if unknown := set(names) - set(NAMES):
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}")
    if len(names) == 1:
        run(names[0], data)
    elif failed := [name for name in names if not run_apart(name, data)]:
        sys.exit(f"These failed, and their pages are as they were: {', '.join(failed)}.")
