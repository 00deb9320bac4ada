"""How the features built on arrays hear of them."""

from collections.abc import Sequence

from acinus.quickscore.measure import Measurement
from app.db import Session
from app.signals import Signal

# Sent once the results of cores that were read are deleted for good, with all that they measured.
results_erased: Signal[[Session, Sequence[Measurement]], None] = Signal()
