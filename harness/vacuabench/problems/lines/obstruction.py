"""An exact integer test of whether any real combination of some line bundles is one-signed.

With a basis B of their span, the one-signed combinations form a cone that is bounded by the planes
c·m_u = 0, where m_u = B R_u. If the cone is not empty it has an extreme ray, and each extreme ray
is the generalised cross product of some of the m_u.
"""

from vacuabench import Ints, kernel, stack_array
from vacuabench.problems.lines.matrices import allocate_matrix, compute_dot
from vacuabench.problems.lines.parameters import MAX_DIRECTIONS

_MAX_RANK = 4
_MAX_VECTORS = _MAX_RANK - 1 + MAX_DIRECTIONS
_BUFFER_LENGTH = _MAX_RANK * _MAX_VECTORS


@kernel
def is_obstructed(bundles: Ints, directions: Ints) -> bool:
    """Return whether some real combination of line bundles is one-signed.

    Args:
        bundles: Up to four line bundles, one per row.
        directions: The directions R_u of the manifold, one per row.
    """
    basis_rows = stack_array(_MAX_RANK)
    rank = _find_basis_rows(bundles, basis_rows)
    if rank == 0:
        return False
    # A lower rank is padded with unit vectors, which come first and enter every cross product.
    padding_count = _MAX_RANK - rank
    vector_count = padding_count + len(directions)
    vectors = stack_array(_BUFFER_LENGTH).reshape(_MAX_VECTORS, _MAX_RANK)
    for u in range(padding_count):
        vectors[u, rank + u] = 1
    for u in range(len(directions)):
        for a in range(rank):
            vectors[padding_count + u, a] = compute_dot(bundles[basis_rows[a]], directions[u])
    first_stop = 1 if padding_count > 0 else vector_count
    second_stop = 2 if padding_count > 1 else vector_count
    third_stop = 3 if padding_count > 2 else vector_count
    constraints = vectors[padding_count:vector_count]
    for u in range(first_stop):
        for v in range(u + 1, second_stop):
            if _has_extreme_ray(vectors[u], vectors[v], vectors[v + 1 : third_stop], constraints):
                return True
    return False


@kernel(inline=True)
def _has_extreme_ray(first: Ints, second: Ints, thirds: Ints, constraints: Ints) -> bool:
    """Test the cross product of `first` and `second` with each row of `thirds`."""
    minor01 = first[0] * second[1] - first[1] * second[0]
    minor02 = first[0] * second[2] - first[2] * second[0]
    minor03 = first[0] * second[3] - first[3] * second[0]
    minor12 = first[1] * second[2] - first[2] * second[1]
    minor13 = first[1] * second[3] - first[3] * second[1]
    minor23 = first[2] * second[3] - first[3] * second[2]
    for w in range(len(thirds)):
        c0 = thirds[w, 1] * minor23 - thirds[w, 2] * minor13 + thirds[w, 3] * minor12
        c1 = thirds[w, 2] * minor03 - thirds[w, 0] * minor23 - thirds[w, 3] * minor02
        c2 = thirds[w, 0] * minor13 - thirds[w, 1] * minor03 + thirds[w, 3] * minor01
        c3 = thirds[w, 1] * minor02 - thirds[w, 0] * minor12 - thirds[w, 2] * minor01
        has_positive = False
        has_negative = False
        for u in range(len(constraints)):
            product = c0 * constraints[u, 0] + c1 * constraints[u, 1]
            product += c2 * constraints[u, 2] + c3 * constraints[u, 3]
            has_positive |= product > 0
            has_negative |= product < 0
            if has_positive & has_negative:
                break
        if has_positive != has_negative:
            return True
    return False


@kernel
def _find_basis_rows(bundles: Ints, out: Ints) -> int:
    """Write the indices of rows that form a basis, by Bareiss elimination, and return the rank."""
    h = bundles.shape[1]
    reduced = allocate_matrix(h)
    pivot_columns = stack_array(_MAX_RANK)
    rank = 0
    for row_index in range(len(bundles)):
        row = reduced[rank]
        divisor = 1
        for i in range(h):
            row[i] = bundles[row_index, i]
        for earlier in range(rank):
            pivot = reduced[earlier, pivot_columns[earlier]]
            multiplier = row[pivot_columns[earlier]]
            for i in range(h):
                row[i] = (pivot * row[i] - multiplier * reduced[earlier, i]) // divisor
            divisor = pivot
        for i in range(h):
            if row[i]:
                out[rank] = row_index
                pivot_columns[rank] = i
                rank += 1
                break
    return rank
