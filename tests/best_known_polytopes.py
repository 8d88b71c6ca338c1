"""Extends the best known lists of reflexive polytopes in four and five dimensions.

Usage: python tests/best_known_polytopes.py DIMENSION SEED

The search starts from a simplex and the current lists. It mutates known polytopes by replacing
lattice points with signed sums of others, by refining the lattice, or by changing entries by 1. It
stops when `MAX_IDLE_BATCHES` batches in a row have found no new class.
"""

import sys
from pathlib import Path

import numpy as np

import vacuabench as vb
from vacuabench.problems import polytopes
from vacuabench.problems.polytopes.analyzer import PolytopeAnalyzer, pad_vertices
from vacuabench.problems.polytopes.basis import fit_into_box

OUTPUT_DIRECTORY = Path(polytopes.__file__).parent / "best_known"
MAX_POINT_COUNT = 9
BATCH_SIZE = 100_000
MAX_IDLE_BATCHES = 15


def replace_points(parents, rng):
    """Replace one or two points of each parent."""
    children = parents.copy()
    count, point_count, _ = parents.shape
    rows = np.arange(count)
    for probability in (1, 0.4):
        terms = children[rows[:, None], rng.integers(point_count, size=(count, 5))]
        signs = rng.choice([-1, 0, 1], (count, 5, 1), p=[0.3, 0.45, 0.25])
        mutated_rows = rows[rng.random(count) < probability]
        targets = rng.integers(point_count, size=len(mutated_rows))
        children[mutated_rows, targets] = (signs * terms).sum(axis=1)[mutated_rows]
    return children


def refine_lattice(parents, rng):
    """Express each parent in a random lattice of index 2 to 5 over its own."""
    count, _, dimension = parents.shape
    indices = rng.integers(2, 6, count)
    shears = rng.integers(-2, 3, (count, 1, dimension))
    shears[:, 0, 0] = indices - 1
    permuted = parents[:, :, rng.permutation(dimension)]
    return permuted + shears * permuted[:, :, :1]


def change_entries(parents, rng):
    """Change a few entries by 1, on one axis of each parent."""
    count, point_count, dimension = parents.shape
    children = parents.copy()
    steps = rng.choice([-1, 0, 1], (count, point_count), p=[0.2, 0.6, 0.2])
    children[np.arange(count), :, rng.integers(dimension, size=count)] += steps
    return children


def search_polytopes(dimension, rng):
    """Return the vertices of each class found, grouped by the number of lattice points."""
    problem = vb.problem(
        "polytopes", dimension=dimension, vertices=MAX_POINT_COUNT - 1, low=-16, high=16
    )
    default_box = vb.problem("polytopes", dimension=dimension)
    analyzer = PolytopeAnalyzer(dimension)
    simplex = np.vstack([np.eye(dimension, dtype=int), np.full(dimension, -1)])
    seeds = [simplex]
    for path in sorted(OUTPUT_DIRECTORY.glob(f"{dimension}d-*.npz")):
        seeds += list(np.load(path)["polytopes"])
    states = np.array([pad_vertices(vertices, problem.vertices) for vertices in seeds])
    visited_forms = set()
    parents = []
    point_counts = []
    classes = {}
    idle_batch_count = 0
    while idle_batch_count < MAX_IDLE_BATCHES:
        idle_batch_count += 1
        states = states[problem.space.contains(states)]
        solutions = states[problem.value(states) == 0]
        for form, state in zip(problem.canonical(solutions), solutions, strict=True):
            if form.tobytes() in visited_forms:
                continue
            visited_forms.add(form.tobytes())
            analyzer.load(state.reshape(-1, dimension))
            if analyzer.count_lattice_points() > MAX_POINT_COUNT:
                continue
            points = fit_into_box(analyzer.list_lattice_points(), default_box.low, default_box.high)
            analyzer.load(points)
            classes.setdefault(len(points), []).append(analyzer.find_vertices())
            parents.append(pad_vertices(points[points.any(axis=1)], problem.vertices))
            point_counts.append(len(points))
            idle_batch_count = 0
        # Few classes have few points, so those are drawn more often.
        weights = np.bincount(point_counts)[point_counts] ** -0.5
        selected_parents = rng.choice(parents, BATCH_SIZE, p=weights / weights.sum())
        selected_parents = selected_parents.reshape(BATCH_SIZE, -1, dimension)
        mutations = (replace_points, refine_lattice, change_entries)
        children = [mutate(selected_parents, rng) for mutate in mutations]
        states = np.concatenate(children).reshape(-1, problem.space.dimension)
    return classes


def main(dimension, seed):
    classes = search_polytopes(dimension, np.random.default_rng(seed))
    for point_count, vertex_lists in sorted(classes.items()):
        states = np.array([pad_vertices(rows, point_count - 1) for rows in vertex_lists], np.int8)
        path = OUTPUT_DIRECTORY / f"{dimension}d-{point_count}-points.npz"
        np.savez_compressed(path, polytopes=states.reshape(len(states), -1, dimension))
        print(f"{path.name}: {len(states)} classes")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
