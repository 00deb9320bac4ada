"""What a reader must know to judge a list of matches."""

from collections.abc import Iterator

from acinus.retrieval.calibration import Estimate
from acinus.retrieval.criteria import BENIGN
from acinus.retrieval.model import Method
from acinus.retrieval.space import FAR, FOREIGN
from app.matching.ranking import Asking
from app.matching.schemas import Notice

LEAST_CLOSE_TMS = 5

EMPTY = Notice(
    code="empty_library",
    text="The reference library has no analysed case yet. Import scored cases, or score and sign off some.",
)

SMALL_REGION = Notice(
    code="small_region",
    text="This region is too small to show how glands are arranged, so its matches and grade are less sure.",
    warning=True,
)


def doubts_of(asking: Asking) -> list[str]:
    """Why the image is not like prostate H&E; empty if it is."""
    far = ["it is far from every reference"] if asking.strangeness > FOREIGN else []
    return [*map(str, asking.description.doubts), *far]


def about_image(asking: Asking, estimates: list[Estimate] | None) -> Iterator[Notice]:
    if doubts := doubts_of(asking):
        text = f"This image is not like prostate H&E: {', and '.join(doubts)}. Do not rely on these matches."
        yield Notice(code="not_prostate", text=text, warning=True)
    elif asking.strangeness > FAR or (estimates and max(e.value for e in estimates) < LEAST_CLOSE_TMS):
        text = (
            "Nothing in the library is close to this image, so its matches are guesses. Check its scale. "
            "If it is from another scanner or laboratory, the library needs references from there."
        )
        yield Notice(code="nothing_close", text=text, warning=True)


def about_library(asking: Asking) -> Iterator[Notice]:
    index, model = asking.index, asking.index.model
    if asking.passed_over:
        text = (
            "These are nearest neighbours: the version in use needs features that this image lacks. "
            "An admin can describe the images again, or retrain."
        )
        yield Notice(code="passed_over", text=text, warning=True)
    elif model.method is Method.NEAREST:
        text = "These are nearest neighbours. TMS estimates and suggestions come once an admin has trained."
        yield Notice(code="untrained", text=text)

    grades = index.references.scores[:, -1]
    benign, *cancers = ((grades == level).any() for level in range(BENIGN, 11))
    if not (benign and any(cancers)):
        lacking = "cancer" if benign else "benign"
        text = f"With no {lacking} references, this library cannot tell benign from cancer."
        yield Notice(code="no_benign", text=text, warning=True)
    elif model.predictor and not model.knows_benign:
        text = "This version cannot tell benign from cancer: it was trained before the library had both."
        yield Notice(code="no_benign", text=text, warning=True)
    if any(cancers) and (missing := [str(6 + at) for at, held in enumerate(cancers) if not held]):
        text = f"The library has no case of Gleason {' or '.join(missing)}."
        yield Notice(code="missing_grades", text=text)
    if index.outdated:
        text = f"{index.outdated:,} of the references are left out until an admin has them described again."
        yield Notice(code="outdated", text=text, warning=True)
