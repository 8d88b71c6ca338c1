"""Enumeration of the lattice points of a convex hull."""

from vacuabench import Ints, kernel, stack_array
from vacuabench.problems.polytopes.constants import MAX_DIMENSION
from vacuabench.problems.polytopes.hull import NORMAL, OFFSET, Hull


@kernel
def enumerate_lattice_points(hull: Hull, out: Ints) -> int:
    """Count the lattice points of a full-dimensional hull, by a depth-first search over the axes.

    Args:
        hull: The hull.
        out: Receives as many of the points as it has rows.

    Returns:
        The number of lattice points.
    """
    box_low = stack_array(MAX_DIMENSION)
    box_high = stack_array(MAX_DIMENSION)
    for axis in range(hull.dimension):
        box_low[axis] = hull.points[0, axis]
        box_high[axis] = hull.points[0, axis]
        for index in range(hull.point_count):
            box_low[axis] = min(box_low[axis], hull.points[index, axis])
            box_high[axis] = max(box_high[axis], hull.points[index, axis])
    point = stack_array(MAX_DIMENSION)
    ends = stack_array(MAX_DIMENSION)
    count = 0
    axis = 0
    point[0], ends[0] = _compute_range(hull, point, 0, box_low, box_high)
    while point[0] <= ends[0]:
        if point[axis] > ends[axis]:
            axis -= 1
            point[axis] += 1
        elif axis < hull.dimension - 1:
            axis += 1
            point[axis], ends[axis] = _compute_range(hull, point, axis, box_low, box_high)
        else:
            if count < len(out):
                for i in range(hull.dimension):
                    out[count, i] = point[i]
            count += 1
            point[axis] += 1
    return count


@kernel
def _compute_range(
    hull: Hull, point: Ints, axis: int, box_low: Ints, box_high: Ints
) -> tuple[int, int]:
    """Bound `point[axis]`, given the earlier coordinates and the bounding box of the later ones."""
    low = box_low[axis]
    high = box_high[axis]
    for facet in range(hull.facet_count):
        normal = hull.facets[facet, NORMAL:]
        max_slack = hull.facets[facet, OFFSET]
        for i in range(axis):
            max_slack += normal[i] * point[i]
        for i in range(axis + 1, hull.dimension):
            max_slack += max(normal[i] * box_low[i], normal[i] * box_high[i])
        if normal[axis] > 0:
            low = max(low, -(max_slack // normal[axis]))
        elif normal[axis] < 0:
            high = min(high, max_slack // -normal[axis])
        elif max_slack < 0:
            high = low - 1
        if low > high:
            break
    return low, high
