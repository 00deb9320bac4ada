"""What segmentation finds, whichever method found it."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum

from acinus.arrays import ByteArray, FloatArray, Labels, Mask
from acinus.slides.field import Frame

WORKING_MPP = 0.5
FEWEST_TRUSTED = 100  # epithelial nuclei


class Stain(StrEnum):
    HE = "he"
    IHC = "ihc"


class Tissue(IntEnum):
    GLASS = 0
    STROMA = 1
    EPITHELIUM = 2
    LUMEN = 3


class NucleusType(IntEnum):
    EPITHELIAL = 1
    STROMAL = 2
    INFLAMMATORY = 3
    OTHER = 4


class Artefact(IntEnum):
    NONE = 0
    BLUR = 1
    FOLD = 2
    PIGMENT = 3
    BACKGROUND = 4


class QualityFlag(StrEnum):
    """Reasons to distrust an image. The values are the words that users read."""

    FEW_NUCLEI = "under 100 epithelial nuclei"
    BLUR = "blur"
    FOLDS = "folds"
    PIGMENT = "pigment"
    HIGH_BACKGROUND = "high background"
    DOUBTFUL_SCALE = "doubtful scale"
    LOOKS_LIKE_HE = "looks like H&E, not an immunostain"


@dataclass(frozen=True)
class Nuclei:
    """One row a nucleus. Row i has the label i + 1."""

    xy: FloatArray  # (n, 2) centres in the slide's full-resolution pixels
    type: ByteArray  # NucleusType
    area_um2: FloatArray
    dab: FloatArray  # mean base-10 optical density against the slide's own white; 0 on H&E
    haematoxylin: FloatArray
    positive: Mask

    def __len__(self) -> int:
        return len(self.type)


@dataclass(frozen=True)
class Segmentation:
    """Nuclei and tissue of one field. The three maps lie on `frame`'s grid."""

    frame: Frame
    stain: Stain
    labels: Labels
    tissue: ByteArray  # Tissue
    artefacts: ByteArray  # Artefact
    nuclei: Nuclei
    flags: tuple[QualityFlag, ...]
    model: str  # the method and its version, stored with every result
