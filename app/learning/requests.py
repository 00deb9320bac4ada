"""How `acinus train` reaches the feature that owns a kind of model."""

from app.db import Session
from app.signals import Signal

# Sent with the kind; its owner queues the training jobs.
training_requested: Signal[[Session, str], None] = Signal()
