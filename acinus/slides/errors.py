"""Why an image can't be used. No message holds a path or a file's own metadata: either may name a patient."""

from acinus.errors import AcinusError

LABEL_ONLY = "This file is a photograph of a slide's label or outline, not a scan of its tissue."


class SlideError(AcinusError):
    """The file is not a readable brightfield image."""


class DamagedError(SlideError):
    def __init__(self, message: str = "The image is truncated or damaged. Copy or export it again.") -> None:
        super().__init__(message)


class ScaleError(SlideError):
    """The scale is unknown, impossible, or too coarse for the work asked."""


class AnnotationError(AcinusError):
    """The file is not a readable set of annotations."""
