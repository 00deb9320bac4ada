"""Where an overview of a slide has tissue, however pale, and whatever the colour of its glass."""

import cv2
import numpy as np

from acinus.arrays import ByteArray, FloatArray, IntArray, Mask, Rgb

BLACK = 24  # scanners fill what they skipped with 0, and JPEG blurs that a little
FAINTEST_DENSITY = 0.008  # two per cent less light than the glass passes
SHARP = 0.03  # detail as a share of density; a clean step has about 0.1


def _density(rgb: Rgb, *, window: int) -> FloatArray:
    """Optical density (height, width, 3) against the glass nearby; `window` pixels must span a core.

    A closing follows a yellowed or shaded background, and also the step at the edge of a scanned area.
    """
    step = max(1, window // 32)
    small = cv2.dilate(cv2.medianBlur(rgb, 5), np.ones((step, step), np.uint8))[::step, ::step]
    small = cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((window // step | 1,) * 2, np.uint8))
    glass = cv2.resize(small, rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    result = np.log10((glass + np.float32(1)) / (rgb + np.float32(1)))
    scanned = ~_unscanned(rgb)
    # The closing rides on the crests of noise and compression, so bare glass comes out a little above zero.
    coarse = cv2.GaussianBlur(result, (0, 0), 1.5)[::3, ::3]
    is_bare = scanned[::3, ::3] & (np.abs(coarse).max(axis=2) < 2 * FAINTEST_DENSITY + 3 * _noise(rgb))
    weights, reach = is_bare[..., None] * np.ones(3, np.float32), (max(window // 3, 1),) * 2
    excess = cv2.blur(coarse * weights, reach) / (cv2.blur(weights, reach) + 0.01)
    return (result - cv2.resize(excess, rgb.shape[1::-1])) * scanned[..., None]


def darkness(rgb: Rgb, *, window: int) -> FloatArray:
    """Density of the darkest channel, in units of the faintest that can be told from this slide's glass."""
    smooth = cv2.GaussianBlur(_density(rgb, window=window), (0, 0), 0.8)
    darkest = np.maximum(np.maximum(smooth[..., 0], smooth[..., 1]), smooth[..., 2])
    faintest = max(FAINTEST_DENSITY, 2 * _noise(rgb))
    # Compression spills a little of a deep stain onto the glass beside it.
    stained = darkest[darkest > 2 * faintest]
    return darkest / max(faintest, float(np.median(stained)) / 15 if len(stained) else 0)


def presence(dark: FloatArray, *, floor: float = 1) -> FloatArray:
    """0 on glass and 1 on tissue. It saturates early, so that a pale core weighs as much as a dark one."""
    return np.clip(dark / floor - 1, 0, 1)


def in_focus(rgb: Rgb, dark: FloatArray, *, radius: float) -> Mask:
    """Tissue has fine detail, or a sharp rim. Dust and mountant on the coverslip have neither."""
    grey = np.log10(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) + np.float32(1))
    detail = cv2.GaussianBlur(np.abs(grey - cv2.GaussianBlur(grey, (0, 0), 1)), (0, 0), 1.5)
    sharpness = detail / (FAINTEST_DENSITY * np.maximum(cv2.dilate(dark, np.ones((5, 5), np.uint8)), 4))
    # Where every core is soft, as in an enlarged picture, softness says nothing.
    usual = np.percentile(sharpness[dark > 1.5], 90) if (dark > 1.5).any() else 0
    least = min(SHARP, 0.4 * usual)
    sharp = (sharpness >= least).astype(np.uint8)
    for outline in cv2.findContours(sharp, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        area = cv2.contourArea(outline)
        is_convex = area > 0.9 * cv2.contourArea(cv2.convexHull(outline))  # unlike a gap between cores
        if area < radius**2 or (is_convex and area < np.pi * (4 * radius) ** 2):
            cv2.drawContours(sharp, [outline], 0, 1, cv2.FILLED)
    # The rim of a speck of dust can pass for sharp, but it is smaller than a core, and blank inside.
    patches, stats = pieces((sharp > 0) & (dark > 1))
    count, size = len(stats), stats[:, 4]
    crisp = np.bincount(patches[sharpness >= 1.5 * least], minlength=count)
    speck = (
        (size < 0.8 * np.pi * radius**2)
        & (crisp < 0.35 * size)
        & (np.bincount(patches[dark > 3.5], minlength=count) > 0.3 * size)
    )
    speck[0] = False
    return (sharp > 0) & (cv2.dilate(speck[patches].astype(np.uint8), np.ones((5, 5), np.uint8)) == 0)


def without_lines(tissue: FloatArray, *, radius: float) -> FloatArray:
    """Drops coverslip edges, scratches and rulers: what is many cores long, and is no row of them."""
    labels, stats = pieces(tissue > 0.5)
    keep = np.ones(len(stats), bool)
    for label in np.flatnonzero(stats[1:, 2:4].max(axis=1) > 8 * radius) + 1:
        x, y, width, height, _ = stats[label]
        piece = np.pad(labels[y : y + height, x : x + width] == label, 1).astype(np.uint8)
        depth = cv2.distanceTransform(piece, cv2.DIST_L2, 3)
        is_ribbon = piece.sum() < 2 * radius * (width + height)
        keep[label] = depth.max() > 0.6 * radius and not (is_ribbon and _is_straight(piece, radius))
    return tissue * keep[labels]


def _is_straight(piece: ByteArray, radius: float) -> bool:
    """Whether most of a shape holds a long straight line, which touching discs don't but for their waists."""
    length = int(6 * radius) | 1
    held = np.zeros_like(piece)
    for angle in np.radians([*range(-15, 16, 5), *range(75, 106, 5)]):
        line = np.zeros((length, length), np.uint8)
        step = np.array([np.cos(angle), np.sin(angle)]) * (length // 2)
        start, end = (np.rint(length // 2 + tip).astype(int).tolist() for tip in (step, -step))
        cv2.line(line, start, end, 1)
        held |= cv2.morphologyEx(piece, cv2.MORPH_OPEN, line) > 0
    return bool(held.sum() > 0.7 * piece.sum())


def with_black_margins(rgb: Rgb) -> Rgb | None:
    """Takes pure white that reaches the border for unscanned, not for glass.

    None where there is no such white, or where what it surrounds is round, and so a core and no scanned area.
    """
    labels, _ = pieces(cv2.inRange(rgb, (253, 253, 253), (255, 255, 255)) > 0)
    margin = np.isin(labels, np.setdiff1d(_border(labels), [0]))
    outlines, _ = cv2.findContours((~margin).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not margin.any() or not outlines:
        return None
    largest = max(outlines, key=cv2.contourArea)
    is_round = cv2.contourArea(largest) > 0.7 * np.pi * cv2.minEnclosingCircle(largest)[1] ** 2
    return None if is_round else rgb * ~margin[..., None]


def pieces(mask: Mask) -> tuple[IntArray, IntArray]:
    """The labels of a mask's connected pieces, and for each label its x, y, width, height and area."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return np.asarray(labels, np.int32), np.asarray(stats, np.int64)


def _border(labels: IntArray) -> IntArray:
    return np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])


def _unscanned(rgb: Rgb) -> Mask:
    """Black that reaches the border or fills a rectangle, and the fringe round it."""
    labels, stats = pieces(cv2.inRange(rgb, (0, 0, 0), (BLACK,) * 3) > 0)
    skipped = (stats[:, 4] > 0.9 * stats[:, 2] * stats[:, 3]) & (stats[:, 4] > 100)
    skipped[_border(labels)] = True
    skipped[0] = False
    if len(stats) == 1:
        return np.zeros(labels.shape, bool)
    return cv2.dilate(skipped[labels].astype(np.uint8), np.ones((7, 7), np.uint8)) > 0


def _noise(rgb: Rgb) -> float:
    """The grain of the glass, as an optical density: the quieter tiles of an overview are bare glass."""
    green = rgb[: rgb.shape[0] // 8 * 8, : rgb.shape[1] // 8 * 8, 1].astype(np.float32)
    tiles = green.reshape(green.shape[0] // 8, 8, -1, 8)
    level = tiles.mean(axis=(1, 3))
    grain = (tiles.std(axis=(1, 3)) / np.maximum(level, 1))[(level > BLACK) & (level < 254.5)]
    return float(min(np.percentile(grain, 5) / np.log(10), 0.015)) if len(grain) else 0.0
