"""Tests of the rewards of `vb.Episodes`."""

import numpy as np
import pytest

import vacuabench as vb
from support import SumOfSquares, search_with

INCREMENT_FIRST_ENTRY = 1


def test_reward_sums_gain_step_boundary_and_terminal_terms():
    rules = vb.EpisodeRules(
        power=2,
        max_gain=None,
        r_offset=-3,
        r_step=-0.5,
        r_boundary=-7,
        r_terminal=100,
        episode_length=2,
    )

    def search(run):
        episodes = vb.Episodes.of(run, 4, rules)
        start_states = [[2, 0, 0, 0, 0], [-2, 0, 0, 0, 0], [4, 0, 0, 0, 0], [0, 2, 3, 4, 0]]
        for index, state in enumerate(start_states):
            episodes.begin(index, episodes.walkers.place(index, state))
        actions = np.full(4, INCREMENT_FIRST_ENTRY)
        first_step = episodes.step(actions)
        assert first_step.rewards.tolist() == [25 - 0.5, -3 - 0.5, -3 - 0.5 - 7, 1 - 0.5 + 100]
        assert first_step.solved.tolist() == [False, False, False, True]
        assert first_step.ended.tolist() == [False, False, False, True]
        second_step = episodes.step(actions, ~first_step.ended)
        assert second_step.ended.tolist() == [True, True, True, False]

    assert search_with(search, SumOfSquares).evaluations == 4 + 4 + 3


def test_novelty_lowers_the_reward_of_a_frequently_hit_class():
    def search(run):
        episodes = vb.Episodes.of(run, 1, vb.EpisodeRules(novelty=1, r_step=-0.2, r_terminal=6))
        rewards = []
        for state in [[0, 2, 3, 4, 0], [0, 2, 3, 4, 0], [2, 3, 2, 2, 2], [0, 2, 3, 4, 0]]:
            episodes.begin(0, episodes.walkers.place(0, state))
            rewards.append(episodes.step(np.array([INCREMENT_FIRST_ENTRY])).rewards[0])
        assert rewards == pytest.approx([6, 6, 9, 4])

    assert search_with(search, SumOfSquares).classes == 2
