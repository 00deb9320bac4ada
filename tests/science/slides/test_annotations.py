import json
import math
from contextlib import suppress

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from acinus.slides.annotations import Annotation, parse_annotations, to_geojson
from acinus.slides.errors import AnnotationError
from acinus.slides.field import Box, Frame
from acinus.slides.regions import area_of, rasterise

SQUARE = [[0, 0], [10, 0], [10, 10], [0, 10], [0, 0]]
HOLE = [[2, 2], [4, 2], [4, 4], [2, 4], [2, 2]]
FAR = [[x + 20, y] for x, y in SQUARE]
BOW_TIE = [[0, 0], [10, 10], [10, 0], [0, 10], [0, 0]]


LATTICE = [
    shapely.box(*ends) for at in range(0, 900, 3) for ends in [(at, 0, at + 1, 900), (0, at, 900, at + 1)]
]


def polygon(*rings):
    return {"type": "Polygon", "coordinates": list(rings)}


def feature(geometry, **properties):
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def areas(document):
    text = document if isinstance(document, str) else json.dumps(document)
    return [annotation.geometry.area for annotation in parse_annotations(text.encode())]


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        (polygon(SQUARE, HOLE), [96]),
        (polygon(SQUARE[:-1]), [100]),
        (polygon(BOW_TIE), [50]),
        ({"type": "MultiPolygon", "coordinates": [[SQUARE, HOLE], [FAR]]}, [196]),
        ({"type": "MultiPolygon", "coordinates": [[SQUARE], [HOLE]]}, [100]),
        (
            {
                "type": "GeometryCollection",
                "geometries": [polygon(FAR), {"type": "Point", "coordinates": [1, 1]}],
            },
            [100],
        ),
        ([feature(polygon(SQUARE)), feature(polygon(HOLE)), feature(None)], [100, 4]),
        ([feature(polygon(SQUARE)), feature(polygon(HOLE), objectType="cell")], [100]),
        ([feature(polygon(SQUARE), objectType="tmaCore"), feature(polygon(HOLE))], [4]),
        (
            {"type": "FeatureCollection", "features": [feature(polygon([[*point, 0] for point in SQUARE]))]},
            [100],
        ),
    ],
)
def test_geojson_is_read_whole(document, expected):
    assert areas(document) == expected


def test_stroke_that_goes_back_over_itself_gives_a_shape_that_can_be_cut():
    stroke = [[4, 3], [4, 0], [2, 0], [5, 0], [4, 5], [4, 1], [3, 2], [3, 4]]
    [found] = parse_annotations(json.dumps(polygon(stroke)).encode())
    assert found.geometry.is_valid
    assert found.geometry.intersection(shapely.box(0, 0, 4, 9)).area == 2


def asap(points, kind="Polygon"):
    vertices = [f'<Coordinate Order="{n}" X="{x}" Y="{y}"/>' for n, (x, y) in enumerate(points)]
    annotation = (
        f'<Annotation Name="Ä" Type="{kind}" PartOfGroup="tumour">{"".join(vertices[1::2] + vertices[::2])}'
    )
    return f"<ASAP_Annotations><Annotations>{annotation}</Annotation></Annotations></ASAP_Annotations>"


def imagescope(*layers):
    def region(points, kind=0, negative=0):
        vertices = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in points)
        return f'<Region Type="{kind}" NegativeROA="{negative}"><Vertices>{vertices}</Vertices></Region>'

    parts = ("".join(region(*one) for one in layer) for layer in layers)
    body = "".join(f"<Annotation><Regions>{part}</Regions></Annotation>" for part in parts)
    return f"<Annotations>{body}</Annotations>"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_asap_vertices_are_taken_in_their_stated_order_with_decimal_commas(encoding):
    [found] = parse_annotations(asap([(0, 0), ("10,5", 0), ("10,5", 10), (0, 10)]).encode(encoding))
    assert (found.geometry.area, found.name, found.classification) == (105, "Ä", "tumour")


def test_imagescope_negative_pen_cuts_holes_in_its_own_layer_only():
    assert areas(imagescope([(SQUARE,), (HOLE, 0, 1)], [(SQUARE,)])) == [96, 100]


def test_imagescope_ellipses_are_areas_and_rulers_are_not():
    corners = [(0, 0), (20, 10)]
    assert areas(imagescope([(corners, 2), (corners, 4)])) == [pytest.approx(math.pi * 50, rel=0.001)]


def test_imagescope_layer_of_negative_regions_alone_excludes():
    [ignored] = parse_annotations(imagescope([(HOLE, 0, 1)]).encode())
    assert (ignored.excludes, ignored.geometry.area) == (True, 4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n1,2", "not valid GeoJSON"),
        ('{"shapes": []}', "not GeoJSON"),
        ("<svg/>", "not an annotation file"),
        ("<Annotations>", "not valid XML"),
        ('<?xml version="1.0" encoding="Shift_JIS"?><Annotations/>', "UTF-8"),
        (shapely.to_geojson(shapely.GeometryCollection(LATTICE)), "crosses itself too many times"),
        (asap(SQUARE, "PointSet"), "no annotated areas"),
        (asap([(0, 0), ("nan", 1), (2, 2)]), "malformed"),
        (json.dumps(polygon([[0, 0], [math.inf, 0], [1, 1]])), "not a number"),
        (json.dumps(polygon([[0, 0], [1], [1, 1]])), "malformed"),
        ("[" * 100_000, "nested too deeply"),
        (
            json.dumps(polygon(np.random.default_rng(0).random((3000, 2)).tolist())),
            "crosses itself too many times",
        ),
    ],
    ids=lambda value: value[:24],
)
def test_unreadable_file_is_refused_by_its_cause(text, cause):
    with pytest.raises(AnnotationError, match=cause):
        parse_annotations(text.encode())


def test_export_has_what_qupath_reads_and_imports_again():
    annotation = Annotation(shapely.Polygon(SQUARE, [HOLE]), "left", "Tumor")
    exported = to_geojson([annotation])
    expected = {"objectType": "annotation", "name": "left", "classification": {"name": "Tumor"}}
    assert exported["features"][0]["properties"] == expected
    [again] = parse_annotations(json.dumps(exported).encode())
    assert again.geometry.equals(annotation.geometry)
    assert (again.name, again.classification) == ("left", "Tumor")


KEYS = st.sampled_from(
    ["type", "coordinates", "geometry", "geometries", "features", "properties", "classification"]
)
LEAVES = (
    st.sampled_from([None, "Polygon", "MultiPolygon", "Feature", "FeatureCollection", SQUARE, [SQUARE]])
    | st.floats()
)
JSON = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=8
)
POINTS = st.lists(st.tuples(st.floats(-20, 60), st.floats(-20, 60)), min_size=3, max_size=9)


@given(((JSON | JSON.map(polygon)).map(json.dumps) | POINTS.map(asap)).map(str.encode) | st.binary())
def test_any_file_gives_valid_areas_or_a_message(data):
    with suppress(AnnotationError):
        found = parse_annotations(data)
        assert all(one.geometry.is_valid and not one.geometry.is_empty for one in found)


@given(POINTS)
def test_mask_holds_the_pixels_whose_centres_are_inside(points):
    area, frame = area_of(shapely.Polygon(points)), Frame(Box(4, -6, 40, 30), (15, 20), 1)
    rows, columns = np.indices(frame.shape) + 0.5
    centres = shapely.points(4 + 2 * columns, -6 + 2 * rows)
    wrong = rasterise(area, frame) != shapely.contains(area, centres)
    assert shapely.dwithin(area.boundary, centres[wrong], 1e-6).all()


def test_shapes_that_share_an_edge_share_no_pixel():
    frame = Frame(Box(0, 0, 10, 10), (10, 10), 1)
    left, right = (rasterise(shapely.box(x, 0, x + 5.5, 10), frame) for x in (0, 5.5))
    assert (left ^ right).all()
