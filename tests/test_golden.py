import json

import pytest

import golden


@pytest.mark.parametrize("case", golden.CASES, ids=lambda case: f"{case[1]} on {case[0]}")
def test_results_change_only_with_a_version(case):
    stored_digests = json.loads(golden.GOLDEN_PATH.read_text())
    assert golden.format_label(*case) in stored_digests, "A version has changed. Run `make golden`."
    assert golden.compute_digest(*case) == stored_digests[golden.format_label(*case)], (
        "The results have changed. Raise the version of the engine, the problem or the searcher."
    )
