"""Annotation files: QuPath's GeoJSON, ASAP's XML and ImageScope's XML in; GeoJSON out."""

import dataclasses
import json
import math
import os
import re
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import shapely
from defusedxml import DefusedXmlException, ElementTree
from shapely import affinity
from shapely.geometry import mapping, shape
from shapely.geometry.base import BaseGeometry

from acinus.slides.errors import AnnotationError
from acinus.slides.regions import area_of

MAX_BYTES = 50_000_000
MAX_COORDINATE = 1e8
MAX_CROSSINGS = 200_000
EXCLUSION_CLASS = "Ignore*"  # QuPath's own class for what is to be left out
FORMATS = "Acinus reads QuPath GeoJSON, ASAP XML and ImageScope XML."
_NOT_UNICODE = f"This is not a text file in UTF-8 or UTF-16. {FORMATS}"
_SHAPES = ("polygon", "linestring", "point", "geometrycollection")
# What QuPath finds by itself is no region that a person chose. Older versions say "PathCellObject".
_NOT_DRAWN = re.compile(r"(path)?(cell|detection|tile|tmacore)(object)?", re.IGNORECASE)


@dataclass(frozen=True)
class Annotation:
    geometry: BaseGeometry  # valid polygons, in slide pixels
    name: str = ""
    classification: str = ""

    @property
    def excludes(self) -> bool:
        """Whether it marks tissue to leave out."""
        return self.classification.strip("* ").lower() in ("ignore", "exclude", "excluded", "exclusion")


def read_annotations(path: str | os.PathLike[str], *, origin: tuple[int, int] = (0, 0)) -> list[Annotation]:
    """The areas in an annotation file. Points, lines and QuPath's cells and TMA cores are left out.

    `origin` is the slide's `source.origin`: ASAP counts from a MIRAX slide's glass, not from its scan.
    """
    try:
        with Path(path).open("rb") as file:
            return parse_annotations(file.read(MAX_BYTES + 1), origin=origin)
    except OSError as error:
        raise AnnotationError(f"The annotation file can't be opened: {error.strerror}.") from None


def parse_annotations(data: bytes, *, origin: tuple[int, int] = (0, 0)) -> list[Annotation]:
    if not data.strip():
        raise AnnotationError("The annotation file is empty.")
    if len(data) > MAX_BYTES:
        raise AnnotationError(
            f"The annotation file is over {MAX_BYTES // 10**6} MB. Export it without detections."
        )
    try:
        # A NaN is refused below, by name.
        with np.errstate(invalid="ignore"):
            is_xml = data.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")
            found = list(_from_xml(_xml(data), origin) if is_xml else _from_json(json.loads(data)))
    except json.JSONDecodeError as error:
        raise AnnotationError(
            f"This is not valid GeoJSON (line {error.lineno}: {error.msg}). {FORMATS}"
        ) from None
    except UnicodeError:
        raise AnnotationError(_NOT_UNICODE) from None
    except RecursionError:
        raise AnnotationError("The annotation file is nested too deeply.") from None
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, shapely.errors.ShapelyError):
        raise AnnotationError(
            f"A shape in the file has missing or malformed coordinates. {FORMATS}"
        ) from None
    areas = [annotation for annotation in found if not annotation.geometry.is_empty]
    if not areas:
        raise AnnotationError("The file holds no annotated areas. Points and lines enclose no tissue.")
    return areas


def to_geojson(annotations: Iterable[Annotation]) -> dict[str, Any]:
    """A FeatureCollection that QuPath opens as annotations."""
    features = []
    for annotation in annotations:
        properties: dict[str, Any] = {"objectType": "annotation"}
        if annotation.name:
            properties["name"] = annotation.name
        if annotation.classification:
            properties["classification"] = {"name": annotation.classification}
        geometry = mapping(annotation.geometry)
        features.append(
            {"type": "Feature", "id": str(uuid.uuid4()), "geometry": geometry, "properties": properties}
        )
    return {"type": "FeatureCollection", "features": features}


def _checked_area(geometry: BaseGeometry) -> BaseGeometry:
    """`area_of` for a shape from outside, whose mending could otherwise fail or take hours."""
    if not (np.abs(shapely.get_coordinates(geometry)) < MAX_COORDINATE).all():
        raise AnnotationError("A shape has a coordinate that is not a number, or is far outside any slide.")
    if isinstance(geometry, shapely.GeometryCollection) or not geometry.is_valid:
        # Mending and merging cost more with each crossing.
        # Strokes whose boxes overlap bound their number.
        points = shapely.get_coordinates(geometry)
        strokes = shapely.linestrings(np.stack([points[:-1], points[1:]], axis=1))
        tree, overlaps = shapely.STRtree(strokes), 0
        for start in range(0, len(strokes), 100):
            batch = strokes[start : start + 100]
            overlaps += tree.query(batch).shape[1] - 3 * len(batch)
            if overlaps > MAX_CROSSINGS:
                raise AnnotationError("A shape crosses itself too many times to be an outline of tissue.")
    return area_of(geometry)


def _from_json(node: Any) -> Iterator[Annotation]:
    if isinstance(node, list):
        for item in node:
            yield from _from_json(item)
    elif not isinstance(node, dict) or "type" not in node:
        raise AnnotationError(f"This JSON is not GeoJSON. {FORMATS}")
    elif node["type"].lower() == "featurecollection":
        yield from _from_json(node["features"])
    elif node["type"].lower() != "feature":
        yield Annotation(_geometry(node))
    elif node["geometry"] is not None:
        properties = {key.lower(): value for key, value in (node.get("properties") or {}).items()}
        kind = properties.get("objecttype") or properties.get("object_type") or node.get("id")
        if not _NOT_DRAWN.fullmatch(str(kind)):
            label = properties.get("classification") or ""
            if isinstance(label, dict):
                label = label.get("name") or ": ".join(label.get("names", []))
            yield Annotation(_geometry(node["geometry"]), str(properties.get("name") or ""), str(label))


def _geometry(node: dict[str, Any]) -> BaseGeometry:
    if node["type"].lower().removeprefix("multi") not in _SHAPES:
        raise AnnotationError(f"A shape has the type {node['type'][:30]!r}, which GeoJSON doesn't have.")
    return _checked_area(shape(node))


def _xml(data: bytes) -> Element:
    try:
        return ElementTree.fromstring(data)
    except DefusedXmlException:
        raise AnnotationError(
            "The XML defines entities, which annotation files never do, so it was not read."
        ) from None
    except ElementTree.ParseError as error:
        raise AnnotationError(f"This is not valid XML ({error}). {FORMATS}") from None
    except (ValueError, LookupError):  # it declares an encoding that the parser lacks
        raise AnnotationError(_NOT_UNICODE) from None


def _from_xml(root: Element, origin: tuple[int, int]) -> Iterator[Annotation]:
    if root.tag == "ASAP_Annotations":
        for annotation in root.iterfind("Annotations/Annotation"):
            if annotation.get("Type", "").lower() in ("dot", "pointset", "measurement"):
                continue
            vertices = sorted(annotation.iter("Coordinate"), key=lambda vertex: int(vertex.get("Order", 0)))
            outline = affinity.translate(_polygon(_points(vertices)), -origin[0], -origin[1])
            group = annotation.get("PartOfGroup", "")
            yield Annotation(outline, annotation.get("Name", ""), "" if group == "None" else group)
    elif root.tag == "Annotations":
        for layer in root.iterfind("Annotation"):
            yield from _imagescope_layer(layer)
    else:
        raise AnnotationError(f"This XML is not an annotation file. {FORMATS}")


def _imagescope_layer(layer: Element) -> Iterator[Annotation]:
    """A layer's regions, less those drawn with the negative pen, which cut holes in their own layer only."""
    # A layer is named in any of three places; "Description" is the attribute that every layer starts with.
    attributes = (
        one.get(key, "") for one in layer.iterfind("Attributes/Attribute") for key in ("Value", "Name")
    )
    label = layer.get("Name") or next((text for text in attributes if text not in ("", "Description")), "")
    drawn: list[Annotation] = []
    holes: list[Annotation] = []
    for region in layer.iterfind("Regions/Region"):
        points, kind = _points(region.iter("Vertex")), region.get("Type", "0")
        if kind in ("3", "4") or len(points) < 2:  # arrows and rulers
            continue
        if kind == "2" or (kind == "1" and len(points) == 2):  # given by opposite corners
            outline = _checked_area(shapely.MultiPoint(points).envelope)
            if kind == "2" and not outline.is_empty:
                left, top, right, bottom = outline.bounds
                outline = affinity.scale(
                    outline.centroid.buffer(1, quad_segs=32), (right - left) / 2, (bottom - top) / 2
                )
        else:
            outline = _polygon(points)
        (holes if region.get("NegativeROA") == "1" else drawn).append(
            Annotation(outline, region.get("Text", ""), label)
        )
    if not drawn:
        yield from (dataclasses.replace(hole, classification=EXCLUSION_CLASS) for hole in holes)
    removed = shapely.union_all([hole.geometry for hole in holes] or [shapely.Polygon()])
    for annotation in drawn:
        yield dataclasses.replace(annotation, geometry=area_of(annotation.geometry.difference(removed)))


def _points(vertices: Iterable[Element]) -> list[tuple[float, ...]]:
    # Both programs write numbers in the computer's locale, and never group their thousands.
    points = [tuple(float(vertex.attrib[axis].replace(",", ".")) for axis in "XY") for vertex in vertices]
    if not all(math.isfinite(value) for point in points for value in point):
        raise ValueError
    return points


def _polygon(points: list[tuple[float, ...]]) -> BaseGeometry:
    return _checked_area(shapely.Polygon(points if len(set(points)) > 2 else None))
