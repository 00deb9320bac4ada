"""How the features that are built on cases take part in their analysis and their erasure."""

from collections.abc import Callable

from acinus.retrieval.explanation import Suggestion
from acinus.slides.field import Field
from acinus.tissue.result import Segmentation
from app.accounts.tables import User
from app.cases.tables import Case, Patient
from app.db import Session
from app.library import Library
from app.signals import Signal
from app.slides.tables import Analysis

# Gives a segmentation to use in place of this one, or None. It is sent outside any transaction.
segmented: Signal[[Library, Case, Segmentation], Segmentation | None] = Signal()

# Does its slow work at once, outside any transaction, and gives what stores the result beside the analysis.
describing: Signal[[Library, Field, Segmentation], Callable[[Session, Analysis], object]] = Signal()

# Gives the scores that the case's image suggests, by criterion, if this reader may see any.
suggesting: Signal[[Session, Case, User], dict[str, Suggestion]] = Signal()

# Sent before the row is deleted for good, to release whatever a cascade cannot reach.
erasing_case: Signal[[Session, Case], None] = Signal()
erasing_patient: Signal[[Session, Patient], None] = Signal()
