"""Asking for a case's analysis, and keeping its state in step with its slide's."""

from collections.abc import Sequence

from acinus.errors import AcinusError
from app.accounts.tables import User
from app.audit import trail
from app.cases import changes
from app.cases.tables import Case, CaseState
from app.db import Session
from app.jobs.service import enqueue_all
from app.jobs.tables import Queue
from app.slides.tables import SlideState

ANALYSE = "cases.analyse"
_WITHOUT_A_READY_SLIDE = {
    SlideState.PREPARING: CaseState.WAITING,
    SlideState.NEEDS_SCALE: CaseState.NEEDS_SCALE,
    SlideState.FAILED: CaseState.FAILED,
}


def request_analysis(db: Session, case: Case, *, queue: Queue = Queue.INTERACTIVE) -> None:
    request_analyses(db, [case], queue=queue)


def request_analyses(db: Session, cases: Sequence[Case], *, queue: Queue) -> None:
    """Analyse each case as soon as its slide allows. An analysis at the right scale serves until then."""
    for case in cases:
        slide = case.slide
        if not (case.state is CaseState.ANALYSED and case.analysis and case.analysis.mpp == slide.mpp):
            set_state(db, case, _WITHOUT_A_READY_SLIDE.get(slide.state, CaseState.WAITING))
        if slide.state is SlideState.FAILED:
            case.failure = slide.problem
    ready = {case.subject: {"case_id": case.id} for case in cases if case.slide.state is SlideState.READY}
    enqueue_all(db, ANALYSE, ready, queue=queue)


def analyse_again(db: Session, case: Case, *, classical: bool, by: User) -> None:
    if case.slide.state in (SlideState.FAILED, SlideState.NEEDS_SCALE):
        raise AcinusError(case.slide.problem)
    case.classical = classical
    request_analysis(db, case)
    trail.record(db, by, "re-analysed", case.subject)


def set_state(db: Session, case: Case, state: CaseState, failure: str | None = None) -> None:
    case.state, case.failure = state, failure
    changes.note(db, case)
