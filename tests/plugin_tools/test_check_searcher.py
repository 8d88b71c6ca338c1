"""Each kind of faulty searcher fails the check for its fault."""

import numpy as np

import vacuabench as vb
from vacuabench.plugin_tools.check_searcher import SmallNumpyProblem, check_searchers
from vacuabench.runner.limits import Limits

EXPECTED_FAILURES = {
    "none": [],
    "no evaluations": ["runs"],
    "exception": ["runs"],
    "unseeded": ["determinism"],
    "out of bounds": ["bounds"],
    "white box": ["counting"],
    "catches RunOver": ["budget"],
}


def test_each_fault_fails_the_corresponding_check():
    class Faulty(vb.Searcher):
        fault: str

        def search(self, run):
            while self.fault != "no evaluations":
                states = run.random_states(10)
                if self.fault == "exception":
                    raise KeyError("missing")
                if self.fault == "unseeded":
                    states = run.space.nearest(np.random.default_rng().normal(0, 3, states.shape))
                if self.fault == "out of bounds":
                    states[0, 0] = 100
                if self.fault == "white box":
                    states = states[run.problem.value(states).argmax()]
                try:
                    run.evaluate(states)
                except BaseException:
                    is_small_problem = run.problem.name == SmallNumpyProblem.name
                    if self.fault != "catches RunOver" or not is_small_problem:
                        raise

    searchers = [Faulty(fault=fault) for fault in EXPECTED_FAILURES]
    all_results = check_searchers(searchers, 2, Limits(idle_timeout=2))
    failures = {
        searcher.fault: [result.name for result in results if result.error_message]
        for searcher, results in zip(searchers, all_results, strict=True)
    }
    assert failures == EXPECTED_FAILURES
