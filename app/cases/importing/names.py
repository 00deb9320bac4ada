"""Finding the uploaded file that a row names. A browser tells only the end of a file's path."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable

Parts = tuple[str, ...]


def loosely(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _parts(name: str) -> Parts:
    return tuple(part for part in loosely(name).replace("\\", "/").split("/") if part not in ("", ".")) or (
        "",
    )


def pair_names(wanted: Iterable[str], uploaded: Iterable[str]) -> dict[str, list[str]]:
    """For each wanted path, the uploads that it may mean. Only a list of one is an answer.

    An upload that two different paths would both take is listed twice, as it cannot be both.
    """
    by_file: dict[str, list[str]] = defaultdict(list)
    for name in uploaded:
        by_file[_parts(name)[-1]].append(name)
    found, takers = {}, defaultdict(set)
    for path in wanted:
        parts = _parts(path)
        ends = (zip(reversed(parts), reversed(_parts(name)), strict=False) for name in by_file[parts[-1]])
        found[path] = [
            name for name, end in zip(by_file[parts[-1]], ends, strict=True) if all(a == b for a, b in end)
        ]
        for name in found[path]:
            takers[name].add(parts)
    return {path: [name for name in names for _ in list(takers[name])[:2]] for path, names in found.items()}
