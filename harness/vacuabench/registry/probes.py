"""Fingerprints a problem by its values on fixed states."""

import hashlib

import numpy as np

from vacuabench.core.problem import Problem, has_symmetry
from vacuabench.core.space import Space
from vacuabench.core.validated_calls import compute_canonical_forms, compute_values
from vacuabench.utils.arrays import States
from vacuabench.utils.digests import compute_digest
from vacuabench.utils.introspection import is_built_in

_MAX_PROBE_COUNT = 32
_MAX_PROBE_ENTRIES = 1 << 20
_NOISE_PERIOD = 65_521
"""A prime, so that the noise does not repeat from one state to the next."""
_MANTISSA_BITS = 32
"""Values are rounded to this precision, since their last bits may differ between processors."""


def compute_values_fingerprint(problem: Problem) -> str:
    """Return a digest of the space, and of the values and classes of the probe states.

    The result is "" if the problem raises an exception, which a run will report in full.
    """
    canonical_bytes = b""
    try:
        states = create_probe_states(problem.space)
        if is_built_in(type(problem)):
            # Built-in problems accept int8, which saves a gigabyte at N = 10⁸. Golden tests cover
            # their symmetry, so it is not probed.
            values = problem.value(states)
        else:
            values = compute_values(problem, states)
            if has_symmetry(problem):
                canonical_bytes = compute_canonical_forms(problem, states).tobytes()
    except Exception:
        return ""
    mantissas, exponents = np.frexp(values)
    rounded_mantissas = np.rint(np.ldexp(mantissas, _MANTISSA_BITS))
    rounded_values = np.ldexp(rounded_mantissas, exponents - _MANTISSA_BITS) + 0.0  # -0.0 is 0.0
    canonical_digest = hashlib.sha256(canonical_bytes).hexdigest()
    return compute_digest(repr(problem.space), rounded_values.tolist(), canonical_digest)


def create_probe_states(space: Space) -> States:
    """Return pseudorandom states that are equal on all machines. Large spaces get fewer."""
    state_count = min(_MAX_PROBE_COUNT, max(1, _MAX_PROBE_ENTRIES // space.dimension))
    noise_bytes = hashlib.shake_128(b"probe states").digest(_NOISE_PERIOD * space.dtype.itemsize)
    noise = np.frombuffer(noise_bytes, f"<u{space.dtype.itemsize}")
    levels = np.resize(noise, (state_count, space.dimension))
    if space.is_binary:
        low, _ = space.corner_states
        return low + space.step * (levels & 1).astype(np.int8)
    return (space.low + space.step * (levels % space.levels)).astype(space.dtype)
