"""Nuclei, their types, and the tissue around them, in H&E or a DAB immunostain."""

from dataclasses import replace
from enum import StrEnum

import cv2
import numpy as np

from acinus.arrays import ByteArray, Labels, Rgb
from acinus.errors import AcinusError
from acinus.slides.field import Field, Frame
from acinus.tissue import network, quality
from acinus.tissue.compartments import tissue_from_glands, tissue_from_nuclei
from acinus.tissue.grids import resized, resized_classes
from acinus.tissue.instances import draw_labels, find_centres
from acinus.tissue.measuring import measure_nuclei
from acinus.tissue.network import SHIPPED, Networks
from acinus.tissue.result import WORKING_MPP, Artefact, NucleusType, Segmentation, Stain
from acinus.tissue.stains import balance, white_point

# Raise it when a change of code alters results. A change of weights shows in their checksum.
REVISION = 1
COARSEST_MPP = 1.5
LARGEST_AREA_MM2 = 20
LONGEST_SIDE_MM = 15


class Method(StrEnum):
    NETWORK = "network"
    CLASSICAL = "classical"


def model_version(method: Method = Method.NETWORK, *, networks: Networks = SHIPPED) -> str:
    """What `Segmentation.model` says today. A stored result that says anything else is stale."""
    if Method(method) is Method.NETWORK:
        return f"network-{REVISION}-{networks.checksum}"
    from acinus.tissue import classical

    return f"classical-{REVISION}-{classical.VERSION}"


def check_size(width: int, height: int, *, mpp: float) -> None:
    """Refuse an image that is too coarse to show nuclei, or too large to hold in memory."""
    if mpp > COARSEST_MPP:
        raise AcinusError(
            f"At {mpp:.3g} µm/px nuclei cannot be told apart. The limit is {COARSEST_MPP} µm/px."
        )
    across, down = width * mpp / 1000, height * mpp / 1000
    if across * down > LARGEST_AREA_MM2 or max(across, down) > LONGEST_SIDE_MM:
        raise AcinusError(
            f"The image is {across:.1f} × {down:.1f} mm. At most {LARGEST_AREA_MM2} mm², "
            f"and {LONGEST_SIDE_MM} mm a side, can be segmented at once: choose a region or a core."
        )


def segment(
    field: Field,
    *,
    stain: Stain,
    method: Method = Method.NETWORK,
    shape: tuple[int, int] | None = None,
    networks: Networks = SHIPPED,
) -> Segmentation:
    """Segment a field of any scale. Threads may call it at once.

    The maps lie on the working grid, or on one of `shape` (rows, columns), with smoother outlines where
    that is finer. The table of nuclei is the same either way.
    """
    stain, method = Stain(stain), Method(method)  # a notebook gives plain strings
    frame, rgb = _on_working_grid(field)
    balanced = balance(rgb, white_point(rgb))
    if method is Method.NETWORK:
        labels, types, tissue, drawn = _by_network(balanced, stain, shape or frame.shape, networks)
    else:
        from acinus.tissue import classical

        labels, types, tissue = classical.find(rgb, stain=stain)
        drawn = resized_classes(labels, shape or frame.shape)

    inspection = quality.inspect(balanced, labels, tissue, stain)
    nuclei = measure_nuclei(balanced, labels, types, frame, stain, inspection.background_dab)
    columns, rows = frame.from_slide(nuclei.xy).astype(int).T
    under = inspection.artefacts[rows, columns]
    nuclei.type[under == Artefact.PIGMENT] = NucleusType.OTHER
    nuclei.positive[(under == Artefact.PIGMENT) | (under == Artefact.FOLD)] = False
    nuclei.type[(under == Artefact.FOLD) & (stain is Stain.IHC)] = NucleusType.OTHER

    artefacts = inspection.artefacts
    if shape:
        frame = replace(frame, shape=shape, mpp=frame.mpp * frame.shape[1] / shape[1])
        tissue, artefacts = resized_classes(tissue, shape), resized_classes(artefacts, shape)
    flags = (*quality.count_flags(nuclei, stain), *inspection.flags)
    version = model_version(method, networks=networks)
    return Segmentation(frame, stain, drawn, tissue, artefacts, nuclei, flags, version)


def _on_working_grid(field: Field) -> tuple[Frame, Rgb]:
    (height, width), mpp = field.frame.shape, field.frame.mpp
    check_size(width, height, mpp=mpp)
    shape = (max(1, round(height * mpp / WORKING_MPP)), max(1, round(width * mpp / WORKING_MPP)))
    # As sharply as the reader enlarges: softer pixels would give a tenth more epithelial nuclei.
    rgb = resized(field.rgb, shape, enlarging=cv2.INTER_CUBIC)
    return Frame(field.frame.box, shape, WORKING_MPP), np.ascontiguousarray(rgb)


def _by_network(
    balanced: Rgb, stain: Stain, shape: tuple[int, int], networks: Networks
) -> tuple[Labels, ByteArray, ByteArray, Labels]:
    maps = networks.nuclei(balanced, stain)
    centres = find_centres(maps, least_chance=network.LEAST_CENTRE_CHANCE[stain])
    labels = draw_labels(maps, centres, maps.shape)
    drawn = labels if shape == maps.shape else draw_labels(maps, centres, shape)
    if stain is Stain.HE:
        glands = networks.glands(balanced)
        types = network.nucleus_types(maps, centres, glands)
        return (
            labels,
            types,
            tissue_from_glands(balanced, glands, centres[types == NucleusType.EPITHELIAL]),
            drawn,
        )
    types = network.nucleus_types(maps, centres, None)
    return labels, types, tissue_from_nuclei(balanced, centres, types), drawn
