"""The built-in searchers. They use only the public API, and register like any other plugin."""

import vacuabench as vb

_CLASS_PATHS = frozendict(
    {
        "random": "random_scan:RandomScan",
        "metropolis": "metropolis:Metropolis",
        "ga": "genetic:Ga",
        "ga-compiled": "genetic:GaCompiled",
        "reinforce": "policy:Reinforce",
        "actor-critic": "policy:ActorCritic",
        "gflownet": "gflownet:Gflownet",
        "tempering": "tempering:Tempering",
        "swap": "swap:Swap",
        "differencing": "differencing:Differencing",
        "uniform": "uniform:Uniform",
    }
)


@vb.hookimpl
def vacuabench_searchers() -> list[vb.Entry]:
    """Return an entry for each built-in searcher. Its module is imported on first use."""
    entries = [vb.Entry(name, f"{__name__}.{path}") for name, path in _CLASS_PATHS.items()]
    return [*entries, vb.Entry("program", "vacuabench.adapters.programs.searcher:Program")]
