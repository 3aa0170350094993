"""Names beside the points of a plot, placed so that they cover neither points nor each other."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

# Lengths are in the figure's pixels. A box is its low and its high corner: [..., 2, 2].
_DOT, _MARGIN = 5, 2
_NEAR = 9
_GAPS = np.array([_NEAR, 22, 36, 52, 70, 90, 115, 145, 180])  # From a point to its name.
_ANGLES = np.radians([45, 135, 315, 225, *range(0, 360, 20)])  # Corners clear the interval bars.
_GROUND = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.5}


def place(axes: Axes, points: Sequence[tuple[str, float, float]]) -> None:
    """Each name takes the nearest free place, the most crowded first. Call it last."""
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # What is measured below must not move again.
    to_data, frame = axes.transData.inverted().transform, axes.bbox.get_points()
    spots = axes.transData.transform([point[1:] for point in points])
    distances = np.linalg.norm(spots[:, None] - spots, axis=-1)
    dots = _around(spots, _DOT)
    names, leaders = np.empty((0, 2, 2)), np.empty((0, 2, 2))

    gaps = np.repeat(_GAPS, len(_ANGLES))
    ways = np.tile(np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1), (len(_GAPS), 1))
    for index in np.argsort(-np.exp(-distances / 60).sum(axis=1), kind="stable"):
        name, spot = points[index][0], spots[index]
        text = axes.text(0, 0, name, ha="center", va="center", fontsize=9, bbox=_GROUND)
        half = np.array(text.get_window_extent().size) / 2 + _MARGIN
        ends = spot + gaps[:, None] * ways
        centres = ends + half * ways / np.abs(ways).max(axis=1, keepdims=True)
        boxes = _around(centres, half)
        lines = _around(np.linspace(spot, ends, 40, axis=1), 1)  # Each as a row of small boxes.
        others = dots[distances[index] > 2 * _DOT]

        outside = ((boxes < frame[0]) | (boxes > frame[1])).any(axis=(1, 2))
        covers = outside + _overlaps(boxes, np.concatenate([names, dots]))
        crosses = _overlaps(lines, np.concatenate([names, others])).any(axis=1)
        crosses |= _overlaps(boxes, leaders) > 0
        misleads = _overlaps(_around(centres, half + _DOT), others)  # It would pass for theirs.
        best = np.lexsort([gaps + 100 * crosses + 30 * misleads, covers])[0]

        text.set_position(tuple(to_data(centres[best])))
        names = np.concatenate([names, boxes[best, None]])
        if gaps[best] > _NEAR or np.sum(distances[index] < 3 * _NEAR) > 1:
            leaders = np.concatenate([leaders, lines[best]])
            axes.plot(*to_data([spot, ends[best]]).T, color="#57606a", linewidth=0.7)


def _around(centres: np.ndarray, half: np.ndarray | float) -> np.ndarray:
    return np.stack([centres - half, centres + half], axis=-2)


def _overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """How many of `others` each box touches."""
    low, high = boxes[..., None, 0, :], boxes[..., None, 1, :]
    return ((low < others[:, 1]) & (others[:, 0] < high)).all(axis=-1).sum(axis=-1)
