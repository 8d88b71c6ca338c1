"""The generators that kernels use, and the hashes of states."""

import itertools
import random

import numpy as np
from scipy import stats

import vacuabench as vb
from vacuabench.jit.random import compute_state_keys, seed_numba

SAMPLE_SIZE = 20_000


@vb.kernel
def fill_samples(generator, bound, integers, floats):
    for index in range(len(integers)):
        integers[index] = generator.below(bound)
        floats[index] = generator.uniform()


@vb.kernel
def draw_from_global_generators():
    return np.random.random(), random.random()


def draw_samples(seed):
    integers = np.empty(SAMPLE_SIZE, np.int64)
    floats = np.empty(SAMPLE_SIZE)
    fill_samples(vb.Random.seeded_by(np.random.default_rng(seed)), 7, integers, floats)
    return integers, floats


def test_generator_is_uniform():
    integers, floats = draw_samples(1)
    assert stats.chisquare(np.bincount(integers, minlength=7)).pvalue > 0.001
    assert stats.kstest(floats, "uniform").pvalue > 0.001


def test_generator_is_determined_by_its_seed():
    _, floats = draw_samples(1)
    assert (draw_samples(1)[1] == floats).all()
    assert not (draw_samples(2)[1] == floats).any()


def test_seed_numba_seeds_both_global_generators_with_different_streams():
    draws = []
    for seed in (1, 1, 2):
        seed_numba(seed)
        draws.append(draw_from_global_generators())
    assert draws[0] == draws[1]
    assert len({*draws[0], *draws[2]}) == 4


def test_entries_that_share_their_low_byte_have_different_keys():
    entries = [low + 256 * high for low in (-128, 0, 127) for high in range(-20, 20)]
    states = np.array(list(itertools.product(entries, repeat=2)))
    assert len(set(compute_state_keys(states))) == len(states)
