"""The paper's features of cores that have been read, computed when first needed and then kept."""

from collections.abc import Sequence

from acinus.quickscore.paper import Features, every_feature
from acinus.slides.errors import SlideError
from app.calibration.spots import ReadSpot
from app.calibration.tables import PaperFeatures
from app.jobs.running import Running
from app.library import Library
from app.slides.tables import Analysis
from app.tma import scoring
from app.tma.tables import Core


def with_features(job: Running, spots: Sequence[ReadSpot]) -> list[tuple[ReadSpot, Features]]:
    """Leaves out a spot whose image has gone, or can no longer be read."""
    found = []
    for done, spot in enumerate(spots):
        job.report(done / len(spots), f"Measuring core {done + 1} of {len(spots)} by the paper's methods…")
        if features := _features(job.library, spot.core):
            found.append((spot, features))
    return found


def _features(library: Library, core: Core) -> Features | None:
    with library.read() as db:
        if (analysis := scoring.usable_analysis(db, core)) is None:
            return None
        extent = scoring.extent_of(db, core)
        if (kept := db.get(PaperFeatures, analysis.id)) and kept.region_ids == extent.region_ids:
            return kept.values
    try:
        pixels = scoring.pixels_of(library, core.slide, analysis)
    except SlideError:
        return None
    features = every_feature(*pixels, roi=extent.roi, exclusions=extent.exclusions)
    with library.write() as db:
        if db.get(Analysis, analysis.id):
            db.merge(PaperFeatures(analysis_id=analysis.id, region_ids=extent.region_ids, values=features))
    return features
