"""A run seeds the global generators of Python, numpy and torch, and restores them afterwards."""

import random

import numpy as np
lazy import torch

from support import search_with


def draw_numbers():
    return random.random(), np.random.rand(), torch.rand(1).item()


def seed_generators():
    random.seed(5)
    np.random.seed(5)
    torch.manual_seed(5)


def test_global_generators_are_seeded_by_the_run_and_restored():
    seed_generators()
    expected_numbers = draw_numbers()
    seed_generators()
    draws = []
    for seed in (1, 1, 2):
        search_with(lambda run: draws.append(draw_numbers()), "monad", seed=seed)
    assert draws[0] == draws[1]
    assert set(draws[0]).isdisjoint(draws[2])
    assert draw_numbers() == expected_numbers
