"""The demo's images and sheets. Every patient and every clinical value is made up."""

from pathlib import Path

import numpy as np
from PIL import Image

from acinus.sheets.write import write_sheet
from acinus.synthetic.prostate import PATTERNS, Pattern, prostate_field
from acinus.synthetic.spots import ihc_spot

MPP = 0.5
_REFERENCES_A_PATTERN = 8
_QUERIES: tuple[Pattern, ...] = (4, 3)
_CORE_UM, _PITCH_UM = 260, 340

# Each core's entry in the map, percent positive and strength. None is a core that has fallen off.
_ARRAY = (
    (
        ("positive control", 97, 3),
        ("SYN-B1 (invasive)", 90, 3),
        ("SYN-B1 (invasive)", 85, 3),
        ("SYN-B2 (invasive)", 50, 2),
        ("SYN-B2 (invasive)", 60, 2),
    ),
    (
        ("SYN-B3 (invasive)", 0, 0),
        ("SYN-B3 (invasive)", 0, 0),
        ("SYN-B4 (invasive)", 8, 1),
        ("SYN-B4 (invasive)", 12, 1),
        ("SYN-B5", 30, 2),
    ),
    (
        ("negative control", 0, 0),
        ("SYN-B6 (invasive)", 70, 1),
        None,
        ("SYN-B7 (invasive)", 2, 2),
        ("SYN-B5", 30, 3),
    ),
)


def write_cases(folder: Path) -> Path:
    """A sheet of scored references, then unscored queries, with their images beside it."""
    rng = np.random.default_rng(0)
    references = PATTERNS * _REFERENCES_A_PATTERN
    rows = []
    for number, pattern in enumerate([*references, *_QUERIES], start=1):
        scored = number <= len(references)
        label = f"SYN-{number:02}" if scored else f"SYN-QUERY-{number - len(references)}"
        sample = prostate_field(pattern=pattern, seed=number, size_um=220 if scored else 300, mpp=MPP)
        Image.fromarray(sample.field.rgb).save(folder / f"{label}.jpg", quality=92)
        row: dict[str, str | float] = {"case": label, "image": f"{label}.jpg", "mpp": MPP}
        row |= _clinical_data(pattern, rng, followed_up=scored)
        rows.append(row | sample.criteria | {"gleason": sample.gleason} if scored else row)
    write_sheet(folder / "cases.csv", list(rows[0]), [[row.get(name) for name in rows[0]] for row in rows])
    return folder / "cases.csv"


def _clinical_data(
    pattern: Pattern, rng: np.random.Generator, *, followed_up: bool
) -> dict[str, str | float]:
    severity = PATTERNS.index(pattern)
    data: dict[str, str | float] = {
        "age": int(rng.integers(54, 80)),
        "surgery_type": "Prostatectomy" if severity and followed_up else "Needle biopsy",
        "psa": round(rng.lognormal(1.3 + 0.5 * severity, 0.3), 1),
        "stage": ("", "pT2", "pT3a", "pT3b")[severity * followed_up],
        "prior_treatment": "None",
        "outcome": "",
        "Source": "Synthetic",
    }
    if severity and followed_up:
        data["outcome"] = "Recurrence" if rng.random() < 0.22 * severity else "No recurrence"
    return data


def write_array(folder: Path) -> Path:
    """One image of the whole array."""
    pitch = round(_PITCH_UM / MPP)
    slide = Image.new("RGB", (pitch * len(_ARRAY[0]), pitch * len(_ARRAY)), (243, 243, 243))
    for row, column in np.ndindex(len(_ARRAY), len(_ARRAY[0])):
        if core := _ARRAY[row][column]:
            spot = ihc_spot(
                percent_positive=core[1],
                strength=core[2],
                seed=10 * row + column,
                diameter_um=_CORE_UM,
                mpp=MPP,
                lymphocytes=0.4 * (column % 2),
            ).field.rgb
            margin = (pitch - len(spot)) // 2
            slide.paste(Image.fromarray(spot), (column * pitch + margin, row * pitch + margin))
    slide.save(folder / "array.jpg", quality=92)
    return folder / "array.jpg"


def array_map() -> str:
    """As pasted from a spreadsheet."""
    return "\n".join("\t".join(core[0] if core else "" for core in row) for row in _ARRAY)
