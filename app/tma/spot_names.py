"""What is taken from the name of a spot's file, which is itself never stored."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence

from acinus.tma.grid import Place, line_number


def name_digest(name: str) -> str:
    """The same for a file's name with or without its folder and its extension, in any letter case."""
    base = unicodedata.normalize("NFC", name).casefold().replace("\\", "/").rpartition("/")[2]
    stem = re.sub(r"(\.ome)?\.(jpe?g|png|tiff?|bmp|webp|jp2|svs|ndpi|scn|dcm)$", "", base)
    return hashlib.sha256(stem.encode(errors="replace")).hexdigest()


def natural_order(name: str) -> str:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(12), name.casefold())


def places_in(stems: Sequence[str]) -> list[Place] | None:
    """Positions, where every name ends in one (`C-4`, `3_4`) and together they mostly fill a grid."""
    ending = r"(?:^|[^A-Za-z0-9])(?:([A-Za-z])[-_ ]?|([0-9]{1,2})[-_ ])([0-9]{1,2})$"
    found = [re.search(ending, stem) for stem in stems]
    places = [(line_number(match[1] or match[2]) or 0, int(match[3])) for match in found if match]
    if len(set(places)) < len(stems) or any(0 in place for place in places):
        return None
    rows, columns = zip(*places, strict=True)
    return places if len(set(rows)) > 1 and 2 * len(places) >= max(rows) * max(columns) else None
