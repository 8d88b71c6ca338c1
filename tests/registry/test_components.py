import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import vacuabench as vb
from support import run_python, write_file


def install_plugin(name, source):
    write_file(f"site/{name}.py", source)
    write_file(
        f"site/{name}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n"
    )
    write_file(f"site/{name}-1.dist-info/entry_points.txt", f"[vacuabench]\nplugin = {name}\n")


def test_broken_plugins_are_named_and_the_rest_load():
    hook_prefix = "import vacuabench as vb\n@vb.hookimpl\ndef "
    install_plugin("crashes", "raise RuntimeError('boom')")
    install_plugin("misspelt", hook_prefix + "vacuabench_searcher(): return []")
    install_plugin("bad_argument", hook_prefix + "vacuabench_searchers(config): return []")
    install_plugin(
        "missing_module",
        hook_prefix + "vacuabench_searchers(): return [vb.Entry('missing', 'nowhere:X')]",
    )
    install_plugin(
        "name_clash", hook_prefix + "vacuabench_searchers(): return [vb.Entry('random', 'x:X')]"
    )
    install_plugin(
        "good",
        hook_prefix + "vacuabench_searchers(): return [Mine]\nclass Mine(vb.Searcher): k: int = 2",
    )
    install_plugin(
        "optional",
        hook_prefix + "vacuabench_searchers(): return [Later]\nclass Later(vb.Searcher): pass\n"
        "@vb.hookimpl(optionalhook=True)\ndef vacuabench_exporters(): return []",
    )
    process = run_python("-m", "vacuabench", "list", "--json", PYTHONPATH="site")
    parameters_by_searcher = {
        entry["name"]: entry["parameters"] for entry in json.loads(process.stdout)["searchers"]
    }
    assert parameters_by_searcher["mine"] == {"k": 2}
    assert parameters_by_searcher["random"] == {}
    assert "missing" not in parameters_by_searcher
    assert "later" in parameters_by_searcher
    errors = {line.split("'")[1].split()[0]: line for line in process.stderr.splitlines()}
    assert set(errors) == {"crashes", "misspelt", "bad_argument", "missing_module", "name_clash"}
    assert "boom" in errors["crashes"]
    assert "Did you mean 'vacuabench_searchers'" in errors["misspelt"]
    assert "config" in errors["bad_argument"]


def test_listing_imports_no_heavy_library():
    import_log = run_python("-X", "importtime", "-m", "vacuabench", "list").stderr
    assert " numpy\n" in import_log
    assert not [name for name in ("numba", "torch", "scipy", "pygad") if f" {name}\n" in import_log]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("akd", "Did you mean 'adk'.*Valid choices: adk, monad"),
        ("adk:detla=1", "Did you mean 'delta'.*Valid choices: n, dist"),
        ("adk:dist=nromal", "Did you mean 'normal'.*stepwise"),
        ("adk:n", "key=value"),
        ("adk,n=5", "A spec is"),
        ("adk:n=5,n=6", "twice"),
    ],
)
def test_typo_gets_a_suggestion_and_the_choices(spec, message):
    with pytest.raises(vb.InputError, match=message):
        vb.problem(spec)


def test_equal_settings_have_one_spec():
    spellings = ["adk:n=1e6,dist=uniform", "ADK: dist=Uniform, N=1000000, mu=0.10,"]
    assert {vb.problem(spec).spec for spec in spellings} == {"adk:n=1e6,dist=uniform"}


@given(st.integers(1, 10**8), st.floats(-1, 1), st.floats(1e-9, 1e30))
def test_spec_round_trips_to_the_same_settings(n, mu, delta):
    problem = vb.problem("adk", n=n, mu=mu, delta=delta)
    assert vb.problem(problem.spec).settings == problem.settings


def test_parameters_are_immutable():
    with pytest.raises(AttributeError, match="but"):
        vb.problem("adk").n = 5
