"""`KeyTable`, a hash table that indexes 64-bit keys in order of insertion and counts their hits."""

from typing import Self

import numpy as np

from vacuabench.jit.kernel import kernel
from vacuabench.jit.struct import Struct, Var
from vacuabench.utils.arrays import Array, Ints, int64

_INITIAL_CAPACITY = 256
_SLOTS_PER_KEY = 2


def resize_field(struct: Struct, field_name: str, row_count: int) -> None:
    """Resize an array field in place. For a large array this remaps pages and copies nothing."""
    array = getattr(struct, field_name)
    array.resize((row_count, *array.shape[1:]), refcheck=False)
    setattr(struct, field_name, array)


class KeyTable(Struct):
    """Open addressing with linear probing. Keys are hashes already, so they are not mixed again."""

    keys: Var[Ints]
    hits: Var[Ints]
    slots: Var[Array]
    """The index of a key plus one, or 0 for an empty slot."""
    count: Var[int] = 0

    @classmethod
    def create(cls) -> Self:
        """Create an empty table."""
        return cls(
            keys=np.zeros(_INITIAL_CAPACITY, np.int64),
            hits=np.zeros(_INITIAL_CAPACITY, np.int64),
            slots=np.zeros(_SLOTS_PER_KEY * _INITIAL_CAPACITY, np.uint32),
        )

    def ensure_capacity(self) -> None:
        """Double the capacity if the table is full."""
        if self.count < len(self.keys):
            return
        capacity = 2 * self.count
        resize_field(self, "keys", capacity)
        resize_field(self, "hits", capacity)
        self.slots = np.zeros(_SLOTS_PER_KEY * capacity, np.uint32)
        self._rehash_keys()

    @kernel(inline=True)
    def find_index(self, key: int) -> int:
        """Return the index of `key`, or -1."""
        return int64(self.slots[self._find_slot(key)]) - 1

    @kernel(inline=True)
    def insert_key(self, key: int) -> int:
        """Insert a new key, and return its index. The table must not be full."""
        self.keys[self.count] = key
        self.slots[self._find_slot(key)] = self.count + 1
        self.count += 1
        return self.count - 1

    @kernel(inline=True)
    def _find_slot(self, key: int) -> int:
        mask = len(self.slots) - 1
        slot = key & mask
        while self.slots[slot] and self.keys[self.slots[slot] - 1] != key:
            slot = (slot + 1) & mask
        return slot

    @kernel
    def _rehash_keys(self) -> None:
        for index in range(self.count):
            self.slots[self._find_slot(self.keys[index])] = index + 1
