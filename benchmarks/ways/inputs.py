"""The files of one laboratory, small or large, put together from real tissue."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import imagecodecs
import numpy as np
import shapely
from PIL import Image

from acinus.arrays import Rgb
from acinus.infrared.cell_types import CellType, paint
from acinus.retrieval.criteria import CRITERIA
from acinus.sheets.write import write_sheet
from acinus.slides.annotations import Annotation, to_geojson
from acinus.slides.field import Field
from acinus.synthetic.infrared import next_section
from acinus.tissue.result import Stain
from acinus.tissue.segment import segment
from benchmarks.served_slides import GLASS, TILE, write_tiles
from training.sets import items, rescale

MPP = 0.5
MARKER = "ER"
INFRARED_UM = 6.25
LEGEND = {kind.colour: kind for kind in (CellType.EMPTY, CellType.EPITHELIUM, CellType.STROMA)}
_GLEASON = {6: "3+3", 7: "3+4", 8: "4+4", 9: "4+5"}
_CASE_SIDE, _CORE_PITCH, _CORE_RADIUS = 128, 512, 212  # pixels


@dataclass(frozen=True)
class Size:
    cases: int
    side_um: int  # of the H&E image, and of the spot
    regions: int
    rows: int
    columns: int


class Inputs:
    def __init__(self, data: Path, folder: Path, size: Size) -> None:
        self.folder, self.size = folder, size
        self.cases, self.he, self.spot = folder / "cases.csv", folder / "he.jpg", folder / "spot.jpg"
        self.regions, self.infrared = folder / "regions.geojson", folder / "cell-types.png"
        self.array, self.map, self.scores = folder / "array.svs", folder / "map.csv", folder / "scores.csv"
        self.case_images = [folder / f"case{number}.jpg" for number in range(size.cases)]
        self._rng = np.random.default_rng(0)
        self.criteria = self._rng.integers(1, 3, (size.cases, len(CRITERIA)), np.int8)
        self.criteria[:, -1] = self._rng.choice(list(_GLEASON), size.cases)
        self.readings = self._rng.integers([2, 1], [6, 4], (size.rows * size.columns, 2)).tolist()  # QSP, QSS
        prostate = [item.balanced(MPP) for item in items(data, "prostate/benign-cancer")]
        stained = [item.balanced(MPP) for item in items(data, "ihc/bcdata")]
        self._write_cases(prostate)
        self._write_query(_mosaic(prostate, round(size.side_um / MPP)))
        Image.fromarray(_mosaic(stained, round(size.side_um / MPP))).save(self.spot, quality=90)
        self._write_array(stained)

    def _write_cases(self, fields: list[Rgb]) -> None:
        corners = self._rng.integers(len(fields[0]) - _CASE_SIDE, size=(4 * self.size.cases, 2))
        crops = [f[y : y + _CASE_SIDE, x : x + _CASE_SIDE] for (y, x), f in zip(corners, cycle(fields))]
        crops.sort(key=lambda crop: -crop[..., 0].std())  # nuclei absorb red, and a case must have some
        rows = []
        for image, crop, (*scores, gleason) in zip(
            self.case_images, crops, self.criteria.tolist(), strict=False
        ):
            Image.fromarray(crop).save(image, quality=90)
            rows.append([image.stem, image.name, MPP, *scores, _GLEASON[gleason]])
        write_sheet(self.cases, ["case", "image", "mpp", *(each.key for each in CRITERIA)], rows)

    def _write_query(self, rgb: Rgb) -> None:
        Image.fromarray(rgb).save(self.he, quality=90)
        centres = shapely.points(self._rng.uniform(50, len(rgb) - 50, (self.size.regions, 2)))
        self.regions.write_text(json.dumps(to_geojson(map(Annotation, shapely.buffer(centres, 40)))))
        found = segment(Field.from_array(rgb, mpp=MPP), stain=Stain.HE)
        Image.fromarray(paint(next_section(found, seed=0, pixel_um=INFRARED_UM).types)).save(self.infrared)

    def _write_array(self, fields: list[Rgb]) -> None:
        rows, columns = self.size.rows, self.size.columns
        outside = np.hypot(*(np.indices((_CORE_PITCH,) * 2) - _CORE_PITCH / 2)) > _CORE_RADIUS
        # A field has no glass to balance by, so its palest tissue would be brighter than the slide's glass.
        tissue = [(0.88 * _mosaic([field], _CORE_PITCH)).astype(np.uint8) for field in fields]
        cores = [np.where(outside[..., None], np.uint8(GLASS), each) for each in tissue]

        def tiles(by: int) -> Iterator[bytes]:
            level = _grid([rescale(core, 1 / by) for core in cores], rows, columns)
            for y in range(0, level.shape[0], TILE):
                for x in range(0, level.shape[1], TILE):
                    tile = np.full((TILE, TILE, 3), GLASS, np.uint8)
                    part = level[y : y + TILE, x : x + TILE]
                    tile[: part.shape[0], : part.shape[1]] = part
                    yield bytes(imagecodecs.jpeg8_encode(tile, level=80))

        write_tiles(
            self.array, (columns * _CORE_PITCH, rows * _CORE_PITCH), tiles, mpp=MPP, levels=(1, 4, 16)
        )
        places = [(row + 1, column + 1) for row, column in np.ndindex(rows, columns)]
        entries = [[*place, f"P{number // 3}", "invasive"] for number, place in enumerate(places)]
        write_sheet(self.map, ["row", "column", "patient", "tissue"], entries)
        scores = [[*place, *reading] for place, reading in zip(places, self.readings, strict=True)]
        write_sheet(self.scores, ["row", "column", "qsp", "qss"], scores)


def _grid(squares: list[Rgb], rows: int, columns: int) -> Rgb:
    endless = cycle(squares)
    return np.vstack([np.hstack(list(islice(endless, columns))) for _ in range(rows)])


def _mosaic(fields: list[Rgb], side: int) -> Rgb:
    least = min(min(field.shape[:2]) for field in fields)
    across = -(-side // least)
    return np.ascontiguousarray(_grid([f[:least, :least] for f in fields], across, across)[:side, :side])
