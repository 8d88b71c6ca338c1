"""The golden results: what each built-in searcher finds on each built-in problem from one seed.

`tests/data/golden.json` has a digest per case, keyed by the versions of the engine, the problem
and the searcher. `make golden` runs this file, which adds digests for new versions. It never
replaces one, so a result cannot change unless a version does.
"""

import hashlib
import json
from pathlib import Path

import vacuabench as vb
from vacuabench import engine

GOLDEN_PATH = Path(__file__).parent / "data/golden.json"
SMALL_ADK = "adk:n=32,delta=3e-3"
SMALL_MONAD = "monad:b_min=0,b_max=1,c_min=1,c_max=2"
CASES = [
    *(
        (problem, searcher, 200_000)
        for problem in ("adk:n=1000", "adk:n=999,dist=stepwise", "adk:n=5000,dist=uniform", "monad")
        for searcher in ("metropolis", "tempering")
    ),
    ("monad:manifold=triple-trilinear", "tempering", 200_000),
    *((SMALL_ADK, searcher, 20_000) for searcher in ("random", "ga", "ga-compiled")),
    *((SMALL_MONAD, searcher, 100_000) for searcher in ("random", "ga", "ga-compiled")),
    # Few updates, so that torch's rounding on another processor changes no action.
    *((SMALL_MONAD, searcher, 3000) for searcher in ("reinforce", "actor-critic")),
    *(("adk:n=1000", searcher, 200) for searcher in ("swap", "differencing", "uniform")),
    ("monad", "uniform", 200),
    *(("lines", searcher, 400_000) for searcher in ("metropolis", "tempering")),
    *((problem, "metropolis", 200_000) for problem in ("flux", "polytopes")),
]


def format_label(problem, searcher, evals):
    versions = (
        engine.VERSION,
        vb.problem(problem).results_version,
        vb.searcher(searcher).results_version,
    )
    return f"{searcher} on {problem}, {evals} evaluations, versions {'.'.join(map(str, versions))}"


def compute_digest(problem, searcher, evals):
    solutions = vb.run(problem, searcher, evals=evals, seed=1).found
    assert len(solutions) > 0
    arrays = (solutions.keys, solutions.hits, solutions.class_keys, solutions.stamps["evaluations"])
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]


if __name__ == "__main__":
    stored_digests = json.loads(GOLDEN_PATH.read_text()) if GOLDEN_PATH.exists() else {}
    current_digests = {
        format_label(*case): stored_digests.get(format_label(*case)) or compute_digest(*case)
        for case in CASES
    }
    GOLDEN_PATH.write_text(json.dumps(current_digests, indent=1) + "\n")
