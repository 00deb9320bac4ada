"""The nine criteria of Kwak et al. 2016, Table 1, and how people write them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from acinus.errors import AcinusError

NOT_APPLICABLE = 0  # a real score
NOT_SCORED = -1  # stands for a blank in arrays; elsewhere a blank is None
BENIGN = 5  # the Gleason level below 6
LEVELS = 11  # every score is in range(LEVELS)

Scores = NDArray[np.int8]  # (..., 9), in the order of CRITERIA


class ScoreError(AcinusError):
    """Text that is no score of its criterion."""


@dataclass(frozen=True)
class Criterion:
    key: str  # the column in sheets, forms and the API
    name: str
    description: str
    words: Mapping[int, str]  # every score that it can take

    def word(self, score: int | None) -> str:
        return "Not scored" if score is None or score == NOT_SCORED else self.words[score]

    def parse(self, text: str) -> int | None:
        """A score typed as its number, as its words or as `N/A`; None for a blank."""
        plain = _plain(text)
        if not plain:
            return None
        if self is GLEASON:
            return Gleason.parse(text).level
        if plain in ("na", "n.a.", "n.a", "notapplicable"):
            return NOT_APPLICABLE
        for score, words in self.words.items():
            if plain in (str(score), _plain(words), f"{score}{_plain(words)}"):
                return score
        raise ScoreError(f"{self.name} must be N/A or a whole number from 0 to {max(self.words)}, or blank.")


def _graded(key: str, name: str, description: str, *words: str) -> Criterion:
    return Criterion(key, name, description, dict(enumerate(("N/A", *words))))


MORPHOLOGIC = (
    _graded(
        "gland_crowding", "Gland crowding", "Gland tightness and cohesiveness",
        "Sparse", "Moderate", "Very tight",
    ),
    _graded(
        "gland_roundness", "Gland roundness", "Roundness of external perimeter of gland",
        "Very round", "Moderate", "Serrated contours or spindle shaped contours",
    ),
    _graded(
        "stromal_reaction", "Stromal reaction", "Swollen, plump cells in stroma and splayed collagen fibers",
        "No reaction", "Little",
    ),
    _graded(
        "nuclear_grade", "Nuclear grade",
        "Prominent nucleoli, variation in nuclear diameter and amount of chromatin",
        "Normal", "Some prominent nucleoli, moderate variation", "Many prominent nucleoli, large variation",
    ),
    _graded(
        "clefts", "Clefts", "Cleft formation or retraction artifact around cancer glands",
        "<30%", "≥30%",
    ),
    _graded(
        "lumen_gland_ratio", "Lumen/gland ratio", "Ratio between lumen area and total gland area",
        "Wide lumen", "Moderate lumen", "Tiny lumen",
    ),
    _graded("gland_continuity", "Gland continuity", "Continuous sheets of cells", "<30%", "≥30%"),
    _graded("cell_separation", "Cell separation", "Individual cells separated by stroma", "<10%", "≥10%"),
)  # fmt: skip
GLEASON = Criterion(
    "gleason",
    "Gleason score",
    "Predominant and secondary Gleason score",
    {BENIGN: "Benign"} | {total: str(total) for total in range(6, 11)},
)
CRITERIA = (*MORPHOLOGIC, GLEASON)
KEYS = tuple(criterion.key for criterion in CRITERIA)

_GLEASON = re.compile(
    r"(?:gleason(?:score|sum)?|gs)?[:=]?"
    r"(?:(?P<before>\d{1,2})(?=[=(])=?)?"
    r"(?:\(?(?P<primary>\d)\+(?P<secondary>\d)\)?)?"
    r"(?:[=(]?(?P<total>\d{1,2})(?:/10)?\)?)?"
    r"(?:[,;]?\(?(?:isup(?:grade)?(?:group)?|gradegroup|group|gg)(?P<group>[1-5]|2or3)\)?)?"
)
_GROUPS = {6: (1,), 7: (2, 3), 8: (4,), 9: (5,), 10: (5,)}


@dataclass(frozen=True)
class Gleason:
    """Benign, a sum alone, or primary + secondary. TMS sees only `level`."""

    level: int  # BENIGN, or the sum
    primary: int | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `3+4`, `3 + 4 = 7`, `7 (3+4)`, `Gleason 7`, `benign`, or what `display` wrote."""
        plain = _plain(text)
        if plain == "benign":
            return cls(BENIGN)
        found = _GLEASON.fullmatch(plain)
        if not found or not (found["primary"] or found["total"] or found["before"]):
            raise ScoreError("Write the Gleason score as 3+4, as a sum from 6 to 10, or as benign.")
        totals = {int(total) for total in found.group("before", "total") if total}
        primary = int(found["primary"]) if found["primary"] else None
        if primary is not None:
            if not {primary, int(found["secondary"])} <= {3, 4, 5}:
                raise ScoreError("Each Gleason pattern must be 3, 4 or 5.")
            totals.add(primary + int(found["secondary"]))
        if len(totals) > 1:
            raise ScoreError("The Gleason patterns do not add up to the sum beside them.")
        (total,) = totals
        if total not in _GROUPS:
            raise ScoreError("A Gleason sum is from 6 to 10. For no cancer, write benign.")
        gleason = cls(total, primary)
        if found["group"] and not set(map(int, found["group"].split("or"))) <= set(gleason.groups):
            raise ScoreError("The grade group does not agree with the Gleason score beside it.")
        return gleason

    @property
    def secondary(self) -> int | None:
        return None if self.primary is None else self.level - self.primary

    @property
    def groups(self) -> tuple[int, ...]:
        """The ISUP grade groups that it may be: none if benign, two for a bare 7."""
        if self.level == 7 and self.primary:
            return (2,) if self.primary == 3 else (3,)
        return _GROUPS.get(self.level, ())

    def __str__(self) -> str:
        """The form to store and export: `3+4`, `7` or `benign`."""
        if self.level == BENIGN:
            return "benign"
        return f"{self.primary}+{self.secondary}" if self.primary else str(self.level)

    @property
    def display(self) -> str:
        """`3+4=7, grade group 2`; `7, grade group 2 or 3`; `Benign`."""
        if self.level == BENIGN:
            return "Benign"
        score = f"{self}={self.level}" if self.primary else str(self)
        return f"{score}, grade group {' or '.join(map(str, self.groups))}"


def score_rows(readings: Iterable[Mapping[str, float | str | None]]) -> Scores:
    """Readings keyed by criterion, such as the rows of a sheet, as an array (n, 9). Other keys are ignored.

    A score is its text, or its number with Gleason as its level. None, NaN and a missing key are blanks.
    """
    rows = []
    for reading in readings:
        if reading and not any(key in reading for key in KEYS):
            raise ScoreError(f"A reading needs at least one of these keys: {', '.join(KEYS)}.")
        rows.append([_score(criterion, reading.get(criterion.key)) for criterion in CRITERIA])
    return np.array(rows, np.int8).reshape(-1, len(KEYS))


def _score(criterion: Criterion, value: float | str | None) -> int:
    if value is None or (not isinstance(value, str) and np.isnan(value)):
        return NOT_SCORED
    score = int(value) if value in criterion.words else criterion.parse(str(value))
    return NOT_SCORED if score is None else score


def _plain(text: str) -> str:
    """Lower case, without spaces, and without the `.0` that spreadsheets add to whole numbers."""
    return re.sub(r"[.,]0+$", "", "".join(text.casefold().split())).replace(">=", "≥")
