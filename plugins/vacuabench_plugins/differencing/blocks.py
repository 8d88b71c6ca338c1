"""The search loop of `differencing`, and the Karmarkar-Karp partition."""

import numpy as np

import vacuabench as vb
from vacuabench_plugins.signed_sum import SignedSum

HEAP_ITEM_DTYPE = np.dtype([("magnitude", np.int64), ("index", np.int64)])


def search_by_differencing(run: vb.Run, max_block_size: int) -> None:
    """Reassign random blocks of at most `max_block_size` fields until the run ends."""
    signed_sum = SignedSum.create(run)
    field_count = len(signed_sum.weights)
    # A block of all fields would give the same partition in every iteration.
    block_size = min(max_block_size, max(1, 3 * field_count // 4))
    fields = np.arange(field_count, dtype=np.int32)
    heap = np.zeros(block_size + 1, HEAP_ITEM_DTYPE)
    merges = np.zeros((block_size, 2), np.int64)
    signs = np.zeros(block_size + 1, np.int64)
    _reassign_blocks(signed_sum, fields, heap, merges, signs)


@vb.kernel
def _reassign_blocks(
    signed_sum: SignedSum, fields: vb.Array, heap: vb.Array, merges: vb.Ints, signs: vb.Ints
) -> None:
    block_size = len(merges)
    random = signed_sum.run.random
    while True:
        # A partial Fisher-Yates shuffle moves a random block to the start of `fields`.
        for index in range(min(block_size + 1, len(fields))):
            other_index = index + random.below(len(fields) - index)
            fields[index], fields[other_index] = fields[other_index], fields[index]
        if block_size < len(fields):
            # Without this flip, a small instance could repeat the same partitions forever.
            signed_sum.flip_field(fields[block_size])
        # The residual of the fields outside the block is one more number to partition.
        outside_residual = signed_sum.residual
        for index in range(block_size):
            outside_residual -= signed_sum.get_term(fields[index])
            heap[index].magnitude = signed_sum.weights[fields[index]]
            heap[index].index = index
        heap[block_size].magnitude = abs(outside_residual)
        heap[block_size].index = block_size
        partition_numbers(heap, merges, signs)
        # The sign of `outside_residual` is fixed, so negate the partition if its sign differs.
        sign_factor = signs[block_size] * (1 if outside_residual > 0 else -1)
        for index in range(block_size):
            if signed_sum.walkers.entry(0, fields[index]) != signs[index] * sign_factor:
                signed_sum.flip_field(fields[index])
        signed_sum.walkers.value(0)


@vb.kernel
def partition_numbers(heap: vb.Array, merges: vb.Ints, signs: vb.Ints) -> None:
    """Partition n numbers by repeatedly replacing the two largest with their difference.

    Args:
        heap: The n numbers as `HEAP_ITEM_DTYPE`, in any order. It is overwritten.
        merges: A work buffer of shape (n - 1, 2).
        signs: Receives +1 or -1 at the index of each number.
    """
    heap_size = len(heap)
    for slot in range(heap_size // 2, -1, -1):
        _sift_down(heap, heap_size, slot, heap[slot].magnitude, heap[slot].index)
    for step in range(len(merges)):
        largest_magnitude = heap[0].magnitude
        largest_index = heap[0].index
        heap_size -= 1
        _sift_down(heap, heap_size, 0, heap[heap_size].magnitude, heap[heap_size].index)
        merges[step, 0] = largest_index
        merges[step, 1] = heap[0].index
        _sift_down(heap, heap_size, 0, largest_magnitude - heap[0].magnitude, largest_index)
    signs[heap[0].index] = 1
    for step in range(len(merges) - 1, -1, -1):
        signs[merges[step, 1]] = -signs[merges[step, 0]]


@vb.kernel(inline=True)
def _sift_down(heap: vb.Array, heap_size: int, slot: int, magnitude: int, index: int) -> None:
    """Replace the item at `slot` of a max-heap, and restore the heap order below it."""
    parent = slot
    while 2 * parent + 1 < heap_size:
        left_child = 2 * parent + 1
        right_child = min(left_child + 1, heap_size - 1)
        # Adding the comparison avoids an unpredictable branch.
        child = left_child + (heap[right_child].magnitude > heap[left_child].magnitude)
        if heap[child].magnitude <= magnitude:
            break
        heap[parent] = heap[child]
        parent = child
    heap[parent].magnitude = magnitude
    heap[parent].index = index
