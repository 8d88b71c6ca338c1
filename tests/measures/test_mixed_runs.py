import functools
import re
import warnings

from hypothesis import given, settings
from hypothesis import strategies as st

import vacuabench as vb
from scripted_runs import GridProblem, ScriptedSearcher, edit_record, run_script


class WhiteBoxSearcher(ScriptedSearcher):
    white_box = True


class Pretrained(ScriptedSearcher):
    def search(self, run):
        run.declare_pretraining(500, 0.01)
        super().search(run)


class IdleSearcher(ScriptedSearcher):
    def search(self, run):
        pass


RECORD_EDITS = [
    {},
    {"status": vb.Status.FAILED},
    {"status": vb.Status.INTERRUPTED},
    {"cpu_wait_seconds": 100.0},
]
RUN_SETTINGS = st.fixed_dictionaries(
    {
        "h": st.integers(4, 6),
        "instance": st.integers(0, 1),
        "searcher": st.sampled_from([ScriptedSearcher, WhiteBoxSearcher, Pretrained, IdleSearcher]),
        "gap": st.sampled_from([20, 150, 2000]),
        "seed": st.integers(0, 3),
        "evals": st.sampled_from([5, 300]),
        "goal": st.sampled_from([None, 1, 5]),
    }
)


@functools.cache
def create_run(h, instance, searcher, **options):
    return run_script(
        GridProblem(h=h, instance=instance, classes=1 + 3 * instance), searcher, **options
    )


@settings(max_examples=25)
@given(st.lists(st.tuples(RUN_SETTINGS, st.sampled_from(RECORD_EDITS)), min_size=1, max_size=25))
def test_any_mixture_of_runs_gives_a_report_without_undefined_numbers(plan):
    results = [edit_record(create_run(**options), **edits) for options, edits in plan]
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        text = repr(vb.report(results, only=["efficiency", "scaling"]))
    assert not re.search(r"\b(nan|inf|None)\b", text)
