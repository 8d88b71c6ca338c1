"""The states, moves, symmetry and parameters of `monad`."""

import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import vacuabench as vb
from support import as_set, enumerate_states, search_with
from vacuabench.problems import monad

SEEDS = st.integers(0, 2**32)
PERFECT_MONAD = "O(1,0)^3 + O(0,1)^3 -> O(1,1) + O(2,2)"
PERFECT_B = [[1, 0]] * 3 + [[0, 1]] * 3
PERFECT_C = [[1, 1], [2, 2]]


@st.composite
def draw_problems(draw):
    manifold, rank_c = draw(
        st.sampled_from([("bicubic", 2), ("bicubic", 3), ("triple-trilinear", 1), ("cicy7447", 2)])
    )
    max_bound = draw(st.sampled_from([2, 4, 60]))
    return vb.problem(
        "monad",
        manifold=manifold,
        rank_b=rank_c + 4,
        rank_c=rank_c,
        gamma=draw(st.integers(1, 12)),
        b_min=draw(st.integers(-max_bound, 0)),
        b_max=draw(st.integers(1, max_bound)),
        c_min=draw(st.integers(-max_bound, 0)),
        c_max=draw(st.integers(1, max_bound)),
    )


@given(draw_problems(), SEEDS, st.booleans())
def test_peek_matches_definition_in_any_box(problem, seed, starts_anywhere):
    def walk_randomly(run):
        walkers = run.walkers()
        if starts_anywhere:
            walkers.place(0, run.rng.integers(run.space.low, run.space.high + 1))
        for _ in range(25):
            move = walkers.propose(0)
            peeked_value = walkers.peek(0, move)
            walkers.commit(0, move)
            state = walkers.states[0]
            assert peeked_value == run.evaluate(state)
            assert peeked_value == float(problem.explain(state)["value"])

    assert search_with(walk_randomly, problem, seed=seed).evaluations >= 50


@given(draw_problems(), SEEDS)
def test_value_and_class_are_invariant(problem, seed):
    def compare_with_image(run):
        (state,) = run.random_states(1)
        b, c = problem.decode(state)
        factors = run.rng.permutation(b.shape[1])
        image = problem.encode([run.rng.permutation(bundles)[:, factors] for bundles in (b, c)])
        assert run.evaluate(image) == run.evaluate(state)
        form = problem.canonical(state)
        assert (problem.canonical(image) == form).all()
        assert problem.value(form) == problem.value(state)

    assert search_with(compare_with_image, problem, seed=seed).evaluations == 2


def test_canonical_forms_are_in_bijection_with_orbits():
    problem = vb.problem("monad:b_min=0,b_max=1,c_min=0,c_max=3")
    states = enumerate_states(problem.space)[::3]
    summands = problem.summands(states)
    is_in_range = ((summands[:, -1] >= 0) & (summands[:, -1] <= 3)).all(axis=1)

    def compute_orbit_key(bundles):
        images = (bundles.tolist(), bundles[:, ::-1].tolist())
        return str(min((sorted(image[:6]), sorted(image[6:])) for image in images))

    orbit_keys = [compute_orbit_key(bundles) for bundles in summands[is_in_range]]
    forms = [form.tobytes() for form in problem.canonical(states[is_in_range])]
    pair_count = len(set(zip(orbit_keys, forms, strict=True)))
    assert pair_count > 100
    assert len(set(orbit_keys)) == pair_count
    assert len(set(forms)) == pair_count


def test_orbit_sizes_match_brute_force_in_and_out_of_range():
    problem = vb.problem("monad:b_min=0,b_max=1,c_min=1,c_max=3")
    states = enumerate_states(problem.space)
    _, class_indices, class_sizes = np.unique(
        problem.canonical(states), axis=0, return_inverse=True, return_counts=True
    )
    assert problem.compute_orbit_sizes(states).tolist() == class_sizes[class_indices].tolist()


def test_random_states_are_uniform_in_range():
    problem = vb.problem("monad:rank_b=5,rank_c=1,b_min=-1,b_max=1,c_min=3,c_max=4")
    rows = [row for row in itertools.product((-1, 0, 1), repeat=5) if 3 <= sum(row) <= 4]
    counts = Counter()
    search_with(lambda run: counts.update(map(bytes, run.random_states(40_000))), problem)
    assert len(counts) == len(rows) ** 2
    assert stats.chisquare(list(counts.values())).pvalue > 1e-3


@pytest.mark.parametrize(
    ("manifold", "fraction"),
    [("bicubic", 0.16), ("triple-trilinear", 0.066), ("tetraquadric", 0.027), ("cicy7447", 0.011)],
)
def test_in_range_fraction_matches_known_value(manifold, fraction):
    facts = vb.problem("monad", manifold=manifold).facts()
    assert facts["in-range share"] == pytest.approx(fraction, rel=0.04)


def list_move_effects(actions_only):
    """Return the name of the move set, and each move's change of the summands."""
    problem = vb.problem("monad")
    start = problem.encode(([[1, 1]] * 6, [[3, 3]] * 2))
    changes = []

    def apply_each_move(run):
        walkers = run.walkers(actions_only=actions_only)
        for move in range(walkers.moves):
            walkers.place(0, start)
            walkers.commit(0, move)
            changes.append(problem.summands(walkers.states)[0] - problem.summands(start)[0])
            walkers.commit(0, walkers.inverse(move))
            assert (walkers.states[0] == start).all()

    return search_with(apply_each_move, problem).record.moves, np.array(changes)


def test_actions_are_moves_of_paper():
    name, changes = list_move_effects(actions_only=True)
    assert name == "paper"
    assert len(np.unique(changes, axis=0)) == 48
    assert (abs(changes[:, :6]).sum(axis=(1, 2)) == 1).all()
    assert (changes[:, :6].sum(axis=1) == changes[:, 6:].sum(axis=1)).all()


def test_full_move_set_adds_transfers():
    name, changes = list_move_effects(actions_only=False)
    assert name == "paper+transfer"
    assert len(np.unique(changes, axis=0)) == 324


@pytest.mark.parametrize(
    "text",
    [
        PERFECT_MONAD,
        "O(1,0)³⊕O(0,1)³ → O(1,1)⊕O(2,2)",
        "{{{1,0},{1,0},{1,0},{0,1},{0,1},{0,1}},{{1,1},{2,2}}}",
    ],
)
def test_parse_accepts_common_notations(text):
    problem = vb.problem("monad")
    b, c = problem.decode(problem.parse(text))
    assert b.tolist() == PERFECT_B
    assert c.tolist() == PERFECT_C


def test_encode_rejects_last_bundle_that_contradicts_c1():
    problem = vb.problem("monad")
    c = [[1, 1], [2, 3]]
    for entries in (
        (PERFECT_B, c),
        {"B": PERFECT_B, "C": c},
        PERFECT_B + c,
        np.ravel(PERFECT_B + c),
    ):
        with pytest.raises(vb.InputError, match=r"c₁\(V\) is \[0, -1\]"):
            problem.encode(entries, "rows")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("monad:rank_b=7", "must be 4"),
        ("monad:rank_b=8,rank_c=4", "less than or equal to 7"),
        ("monad:b_max=61", "less than or equal to 60"),
        ("monad:b_min=5", "b_min < b_max"),
        ("monad:b_min=3,c_max=4", "one state in this box"),
        ("monad:manifold=bicubik", "Did you mean 'bicubic'"),
        ("monad:gamma=0", "greater than or equal to 1"),
    ],
)
def test_invalid_parameters_are_refused_with_reason(spec, message):
    with pytest.raises(vb.InputError, match=message):
        vb.problem(spec)


def test_explain_refuses_line_bundles_of_wrong_length():
    with pytest.raises(vb.InputError, match="list of 2 integers"):
        monad.explain("bicubic", [[1, 0, 0]], [[1, 1]])


def test_overridden_value_replaces_inherited_kernel():
    class NonNegativeMonad(monad.Monad):
        def value(self, states):
            return super().value(states) - (states < 0).sum(axis=1)

    problem = NonNegativeMonad()
    states = [
        problem.parse(PERFECT_MONAD),
        problem.parse("O(-1,1)^3 + O(2,0)^3 -> O(1,1) + O(2,2)"),
    ]
    solutions = search_with(lambda run: run.evaluate(states), problem).solutions
    assert as_set(solutions) == as_set(states[:1])
