"""The statements about favourability and the free symmetry."""

import json

import pytest

import vacuabench as vb
from support import read_reference_rows, run_cli, write_file

ENTRIES = read_reference_rows("cicy-matrices.jsonl")


def get_caveats(entry):
    path = write_file("entry.json", json.dumps(entry))
    return vb.problem("lines", configuration=path, gamma=1).extras().get("caveats", "")


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry["number"])
def test_favourability_matches_published_hodge_number(entry):
    if entry["h11"] == len(entry["configuration"]):
        assert get_caveats(entry) == ""
        assert get_caveats(entry["configuration"]) == ""
    else:
        assert f"not favourable: h11 = {entry['h11']}" in get_caveats(entry)
        assert "not known to be favourable" in get_caveats(entry["configuration"])


@pytest.mark.parametrize(
    ("manifold", "euler_number"), [("cicy7862", -128), ("cicy7447", -80), ("cicy5302", -48)]
)
def test_euler_number_matches_published_value(manifold, euler_number):
    assert vb.problem("lines", manifold=manifold).cicy.euler_number == euler_number


@pytest.mark.parametrize(("name", "half_euler_number"), [("lines", -40), ("monad", -81)])
def test_impossible_symmetry_is_reported_with_models(name, half_euler_number):
    problem = vb.problem(name, gamma=6)
    state = problem.space.low
    expected = f"no free symmetry of order gamma=6, which does not divide χ/2 = {half_euler_number}"
    assert expected in problem.explain(state)["caveats"]
    assert expected in problem.annotate(state[None])["caveats"][0]
    assert expected in problem.facts()["caveats"]
    assert "caveats" not in vb.problem(name).explain(state)


def test_commands_that_show_models_print_caveats():
    spec = "lines:manifold=cicy7862,gamma=3,k_min=-3,k_max=3,equivariance=false"
    expected = "no free symmetry of order gamma=3"
    assert expected in run_cli("census", "-p", spec, "--json").stderr
    assert expected in run_cli("export", "-p", spec, "--census", "models.npy").stderr
    # The census is empty, so the import stores no solution and exits with code 3.
    process = run_cli("import", "models.npy", "-p", spec, "--name", "scan", exit_code=3)
    assert expected in process.stderr
    assert expected in run_cli("explain", "-p", spec, ",".join("0" * 16), columns=200).stdout


def test_run_and_report_summarise_caveats_of_instances():
    arguments = ["-p", "lines:h=4,gamma=7", "-s", "random", "--instances", 3, "--evals", 100]
    run_output = run_cli("run", *arguments, columns=300).stdout
    report_output = run_cli("report", "runs", "--only", "efficiency", columns=300).stdout
    assert "lines:h=4,gamma=7, 3 instances" in run_output
    for output in (run_output, report_output):
        assert "3 instances of lines:h=4,gamma=7 have caveats" in output
        assert output.count("no free symmetry of order gamma=7") == 1
