"""From geometry to pixels, by the Beer-Lambert law."""

from dataclasses import dataclass

import cv2
import numpy as np

from acinus.arrays import FloatArray, Mask
from acinus.slides.field import Field, Frame
from acinus.synthetic.canvas import Canvas
from acinus.synthetic.texture import blur, depth, fibres, noise
from acinus.tissue.result import WORKING_MPP, Nuclei, NucleusType, Segmentation, Stain, Tissue

# Optical density in red, green and blue of a unit of each dye: haematoxylin, then eosin or DAB.
_DYES = {
    Stain.HE: np.array([[0.65, 0.70, 0.29], [0.16, 0.93, 0.33]], np.float32),
    Stain.IHC: np.array([[0.72, 0.62, 0.31], [0.27, 0.57, 0.78]], np.float32),
}
_WHITE = 243


@dataclass(frozen=True)
class Sample:
    """A generated image, and the nuclei and tissue that were drawn in it."""

    field: Field
    truth: Segmentation


@dataclass(frozen=True)
class Staining:
    """Base-10 optical densities. A pair is haematoxylin, then the second dye."""

    stain: Stain
    stroma: tuple[float, float]
    cytoplasm: tuple[float, float]
    nucleus: tuple[float, float]
    nucleoli: float = 0  # the share of epithelial nuclei with open chromatin and a nucleolus
    stromal_gaps: float = 1


def render(canvas: Canvas, staining: Staining, *, mpp: float, dab: FloatArray | None = None) -> Sample:
    """Photograph `canvas` at `mpp`. `dab` is each nucleus's density, 0 where it is negative."""
    count = len(canvas.kinds)
    dab = np.zeros(count) if dab is None else dab
    y, x = np.nonzero(canvas.labels)
    row = canvas.labels[y, x] - 1
    area = np.bincount(row, minlength=count)
    centres = np.column_stack([np.bincount(row, axis, count) / area for axis in (x, y)])
    kinds = np.array(canvas.kinds, np.uint8)

    densities = _background(canvas, staining)
    chromatin = _chromatin(canvas, staining, centres, kinds)[y, x]
    chromatin /= (np.bincount(row, chromatin, count) / area)[row]
    darkness = np.select([kinds == NucleusType.INFLAMMATORY, kinds == NucleusType.STROMAL], [1.65, 1.15], 1)
    haematoxylin = staining.nucleus[0] * darkness * canvas.rng.uniform(0.85, 1.15, count)
    haematoxylin[dab > 0] *= 0.5
    densities[y, x, 0] = haematoxylin[row] * chromatin
    densities[y, x, 1] = staining.nucleus[1] + dab[row] * (0.4 + 0.6 * chromatin)

    field = _photograph(canvas, densities @ _DYES[staining.stain], mpp=mpp)
    frame = Frame(field.frame.box, (canvas.side, canvas.side), WORKING_MPP)
    nuclei = Nuclei(frame.to_slide(centres + 0.5), kinds, area * WORKING_MPP**2, dab, haematoxylin, dab > 0)
    artefacts = np.zeros_like(canvas.tissue)
    truth = Segmentation(
        frame, staining.stain, canvas.labels, canvas.tissue, artefacts, nuclei, (), "generated"
    )
    return Sample(field, truth)


def _background(canvas: Canvas, staining: Staining) -> FloatArray:
    rng, side = canvas.rng, canvas.side
    granules = noise(rng, side, grain=2)
    stroma = fibres(rng, canvas.flow(), gaps=staining.stromal_gaps)
    stroma *= (1 + 0.13 * noise(rng, side, grain=40) + 0.09 * granules) * (
        canvas.tissue == Tissue.STROMA.value
    )
    cytoplasm = 1 + 0.2 * granules + 0.17 * noise(rng, side, grain=5) + 0.1 * noise(rng, side, grain=24)
    cytoplasm += 0.4 * _membranes(canvas)
    cytoplasm *= canvas.tissue == Tissue.EPITHELIUM.value
    dyes = np.array([staining.stroma, staining.cytoplasm], np.float32)
    return np.maximum(np.dstack([stroma, cytoplasm]), 0) @ dyes


def _membranes(canvas: Canvas) -> Mask:
    """The lines midway between neighbouring nuclei."""
    _, cells = cv2.distanceTransformWithLabels((canvas.labels == 0).view(np.uint8), cv2.DIST_L2, 3)
    return (cells != np.roll(cells, 1, axis=0)) | (cells != np.roll(cells, 1, axis=1))


def _chromatin(canvas: Canvas, staining: Staining, centres: FloatArray, kinds: np.ndarray) -> FloatArray:
    """Relative density within nuclei: clumps, a darker rim, and nucleoli."""
    rng = canvas.rng
    epithelial = kinds == NucleusType.EPITHELIAL
    vesicular = epithelial & (rng.random(len(kinds)) < staining.nucleoli)
    openness = np.append(0, 0.3 + 0.4 * epithelial + 0.4 * vesicular).astype(np.float32)[canvas.labels]
    rim = depth(canvas.labels > 0) < 1.5
    chromatin = 1 + openness * (0.3 * noise(rng, canvas.side, grain=2) + np.float32(0.4) * rim)
    for centre in centres[vesicular] + rng.normal(0, 1.2, (vesicular.sum(), 2)):
        cv2.circle(chromatin, (round(centre[0]), round(centre[1])), int(rng.integers(1, 3)), 2.0, -1)
    return np.maximum(chromatin, 0.15)


def _photograph(canvas: Canvas, density: FloatArray, *, mpp: float) -> Field:
    light = _WHITE * np.exp(np.float32(-np.log(10)) * blur(density, 0.6))
    light += noise(canvas.rng, canvas.side, grain=1)[..., None]
    size = max(1, round(canvas.side * WORKING_MPP / mpp))
    interpolation = cv2.INTER_AREA if mpp > WORKING_MPP else cv2.INTER_CUBIC
    rgb = cv2.resize(light.clip(0, 255).astype(np.uint8), (size, size), interpolation=interpolation)
    return Field.from_array(np.asarray(rgb, np.uint8), mpp=mpp)
