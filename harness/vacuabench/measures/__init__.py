"""The built-in measures, one package each. They register through the same hook as a plugin's."""

from vacuabench.registry.hooks import Entry, hookimpl

_MEASURES = {
    "results": "results.measure:ResultsMeasure",
    "efficiency": "efficiency.measure:EfficiencyMeasure",
    "scaling": "scaling.measure:ScalingMeasure",
    "bias": "bias.measure:BiasMeasure",
    "completeness": "completeness.measure:CompletenessMeasure",
    "sampling": "sampling.measure:SamplingMeasure",
    "sweeps": "sweeps.measure:SweepsMeasure",
    "curves": "curves.measure:CurvesMeasure",
}


@hookimpl
def vacuabench_measures() -> list[Entry]:
    return [Entry(name, f"{__name__}.{target}") for name, target in _MEASURES.items()]
