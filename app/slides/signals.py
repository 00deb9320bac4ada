"""How the features that own slides hear of them, and say which are theirs."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Select

from acinus.slides.field import Box, Field
from acinus.tissue.result import Segmentation
from app.accounts.tables import User
from app.db import Session
from app.signals import Signal
from app.slides.tables import Slide

# Gives two columns: the id of each slide that the feature uses, and whether that use may be seen.
owners: Signal[[], Select[Any, Any]] = Signal()

# The slide has been prepared, has failed, or has a new scale.
slide_changed: Signal[[Session, Slide], None] = Signal()

# Regions were added or removed, all of them within the box.
regions_changed: Signal[[Session, Slide, Box], None] = Signal()

# Queue a new analysis in place of each of these stale ones that is the feature's own.
reanalyse: Signal[[Session, list[int]], None] = Signal()

# Gives those of these analyses that this user is to read blind.
withheld: Signal[[Session, User, Sequence[int]], Collection[int]] = Signal()

# Gives figures to keep with a patch of a survey. It is sent outside any transaction.
patch_measured: Signal[[Field, Segmentation], dict[str, Any]] = Signal()
