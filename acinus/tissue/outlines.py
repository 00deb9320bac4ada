"""Nuclei and tissue as polygons in slide pixels, and as GeoJSON that QuPath opens."""

from typing import Any
from uuid import uuid4

import cv2
import numpy as np
import shapely

from acinus.arrays import FloatArray, Mask
from acinus.slides.annotations import Annotation, to_geojson
from acinus.slides.field import Frame
from acinus.tissue.result import NucleusType, Segmentation, Stain, Tissue


def nucleus_outlines(segmentation: Segmentation) -> list[FloatArray]:
    """For each row of the table, the corners (n, 2) of a valid polygon, with the first repeated last."""
    from scipy.ndimage import find_objects

    labels, polygons = segmentation.labels, []
    for number, (rows, columns) in enumerate(find_objects(labels, len(segmentation.nuclei)), start=1):
        own = (labels[rows, columns] == number).view(np.uint8)
        contours, _ = cv2.findContours(own, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        corners = max(contours, key=cv2.contourArea)[:, 0] + (columns.start + 0.5, rows.start + 0.5)
        polygons.append(shapely.linestrings(np.vstack([corners, corners[:1]])))
    # Contours run through the centres of the outermost pixels, half a pixel inside the true edge.
    widened = shapely.get_exterior_ring(shapely.buffer(polygons, 0.5, quad_segs=1))
    return [
        segmentation.frame.to_slide(shapely.get_coordinates(ring)) for ring in shapely.simplify(widened, 0.4)
    ]


def mask_outline(mask: Mask, frame: Frame) -> shapely.Geometry:
    """The area of a mask on `frame`'s grid, holes and all, to within a micron."""
    contours, family = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    rings = [frame.to_slide(cv2.approxPolyDP(each, 1 / frame.mpp, True)[:, 0] + 0.5) for each in contours]
    parents = family[0, :, 3] if contours else np.zeros(0)
    parts = [
        shapely.Polygon(
            ring, [rings[hole] for hole in np.flatnonzero(parents == index) if len(rings[hole]) > 2]
        )
        for index, ring in enumerate(rings)
        if parents[index] < 0 and len(ring) > 2
    ]
    return shapely.union_all(shapely.make_valid(parts, method="structure", keep_collapsed=False))


def geojson(segmentation: Segmentation) -> dict[str, Any]:
    """Epithelium and lumens as annotations, and nuclei as classified detections with measurements."""
    areas = {
        kind: mask_outline(segmentation.tissue == kind.value, segmentation.frame)
        for kind in (Tissue.EPITHELIUM, Tissue.LUMEN)
    }
    collection = to_geojson(
        Annotation(area, classification=kind.name.title())
        for kind, area in areas.items()
        if not area.is_empty
    )
    nuclei = segmentation.nuclei
    for row, corners in enumerate(nucleus_outlines(segmentation)):
        name = NucleusType(nuclei.type[row]).name.title()
        measurements = {"Area µm^2": nuclei.area_um2[row], "Hematoxylin OD mean": nuclei.haematoxylin[row]}
        if segmentation.stain is Stain.IHC:
            name += ": Positive" if nuclei.positive[row] else ": Negative"
            measurements["DAB OD mean"] = nuclei.dab[row]
        properties = {
            "objectType": "detection",
            "classification": {"name": name},
            "measurements": {key: round(float(value), 3) for key, value in measurements.items()},
        }
        geometry = {"type": "Polygon", "coordinates": [corners.round(2).tolist()]}
        collection["features"].append(
            {"type": "Feature", "id": str(uuid4()), "geometry": geometry, "properties": properties}
        )
    return collection
