"""The Python library, in a process that has already imported it."""

import json
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial

import numpy as np
from shapely import Point

from acinus.cores import usable_cores
from acinus.infrared.cell_types import apply_legend, read_colour_image
from acinus.infrared.registration import register
from acinus.morphology.files import features_of_file
from acinus.quickscore import training as quickscore_training
from acinus.quickscore.evaluation import Example
from acinus.quickscore.measure import Measurement, measure
from acinus.quickscore.score import score
from acinus.retrieval import training as retrieval_training
from acinus.retrieval.cases import Cases
from acinus.retrieval.description import stack
from acinus.retrieval.model import References
from acinus.retrieval.regions import describe_file
from acinus.retrieval.search import search
from acinus.slides.annotations import read_annotations
from acinus.slides.field import Box
from acinus.slides.reader import Slide, open_slide
from acinus.slides.regions import bounding_box
from acinus.tissue.outlines import geojson
from acinus.tissue.result import Stain
from acinus.tissue.segment import segment
from acinus.tma.dearray import dearray_slide
from acinus.tma.maps import read_map
from acinus.tma.placing import Orientation, place
from benchmarks.ways.clock import Clock, Task
from benchmarks.ways.inputs import INFRARED_UM, LEGEND, MPP, Inputs


def run(given: Inputs, clock: Clock) -> None:
    with ThreadPoolExecutor(usable_cores()) as pool:
        _prostate(given, clock, pool)
        _breast(given, clock, pool)


def _prostate(given: Inputs, clock: Clock, pool: Executor) -> None:
    describe = partial(describe_file, mpp=MPP, encoder=None)
    with clock(Task.IMPORT):
        features = stack(list(pool.map(describe, given.case_images)), "")
    cases = Cases(features, given.criteria, np.arange(len(features)))
    with clock(Task.RETRAIN_MATCHING):
        model = retrieval_training.train(cases)
    with clock(Task.MATCH):
        (query,) = model.queries(stack([describe(given.he)], ""), [-1])
        references = References(model.points(features), cases.scores)
        search(model, query, references, count=5, eligible=np.ones(len(cases), bool))
    with clock(Task.SEGMENT), open_slide(given.he, mpp=MPP) as slide:
        json.dumps(geojson(segment(slide.field(), stain=Stain.HE)))
    with clock(Task.FEATURES):
        features_of_file(given.he, mpp=MPP)
    with clock(Task.INFRARED), open_slide(given.he, mpp=MPP) as slide:
        types = apply_legend(read_colour_image(given.infrared), LEGEND)
        register(types, slide.field(), pixel_um=INFRARED_UM)
    with clock(Task.REGIONS):
        read_annotations(given.regions)


def _measured(slide: Slide, box: Box) -> Measurement:
    found = segment(slide.field(box), stain=Stain.IHC)
    return measure(found.nuclei, mpp=MPP, flags=found.flags)


def _breast(given: Inputs, clock: Clock, pool: Executor) -> None:
    with clock(Task.SPOT), open_slide(given.spot, mpp=MPP) as slide:
        score(_measured(slide, slide.box))
    with clock(Task.ARRAY), open_slide(given.array) as slide:
        with clock(Task.DEARRAY):
            grid = dearray_slide(slide)
        boxes = [bounding_box(Point(core.x, core.y).buffer(core.radius)) for core in grid]
        measurements = list(pool.map(partial(_measured, slide), boxes))
        for each in measurements:
            score(each)
    with clock(Task.MAP):
        place(read_map(given.map), grid, Orientation())
    with clock(Task.RETRAIN_QUICKSCORE):
        readings = zip(measurements, given.readings, strict=True)
        quickscore_training.train([Example(each, *reading) for each, reading in readings])
