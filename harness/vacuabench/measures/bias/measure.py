"""The bias measure: its headlines, and its metrics for the gate and the leaderboards."""

from collections.abc import Sequence

from vacuabench.analysis.measure import Measure, Metric
from vacuabench.analysis.selection import format_names
from vacuabench.analysis.study import Study
from vacuabench.core.document import Headline, Section
from vacuabench.measures.bias.biases import Biases, compute_biases
from vacuabench.measures.bias.samples import count_sampled_solutions
from vacuabench.measures.bias.sections import build_section, describe_deviation
from vacuabench.measures.bias.spin_scores import SCORE_NAMES, bias, compute_marginal_distance
from vacuabench.storage.result import Result
from vacuabench.utils.errors import InputError

_SCORED_SAMPLE_COUNT = 100
_DISTANCE_SAMPLE_COUNT = 500
_MAX_NAMED_SEARCHERS = 3


class BiasMeasure(Measure):
    """Whether each searcher's solutions could be a uniform sample."""

    name = "bias"
    scope = "instance"

    def applies(self, study: Study) -> bool:
        return any(result.classes for result in study.results)

    def compute(self, study: Study) -> Biases | None:
        return compute_biases(study)

    def section(self, study: Study, found: Biases) -> Section:
        return build_section(study, found)

    def headline(self, study: Study, found: Biases) -> list[Headline]:
        verdicts = found.verdicts
        biased_names = [name for name, verdict in verdicts.items() if verdict.biased]
        undetected_names = [name for name, verdict in verdicts.items() if verdict.biased is False]
        headlines = []
        if biased_names:
            text = f"Biased on {study.label}: {format_names(biased_names, _MAX_NAMED_SEARCHERS)}"
            if len(biased_names) == 1:
                text += f" ({describe_deviation(verdicts[biased_names[0]].deviations[0])})"
            headlines.append(Headline(f"{text}.", "alert", "bias"))
        if undetected_names:
            shift = max(verdicts[name].detectable_shift or 0 for name in undetected_names)
            names = format_names(undetected_names, _MAX_NAMED_SEARCHERS)
            text = (
                f"No bias was detected on {study.label} in {names}. "
                f"A frequency that is off by under {100 * shift:.1f} points could have been missed."
            )
            headlines.append(Headline(text, "empty"))
        if not headlines:
            reason = "too few solutions" if found.references else "no reference"
            headlines.append(Headline(f"Bias on {study.label} is not tested: {reason}.", "empty"))
        return headlines

    def metrics(self) -> Sequence[Metric]:
        return (
            Metric("bias: pca_r2", "R²", least_change=0.05, relative=False),
            Metric("bias: marginal_slope", "slope", least_change=0.05, relative=False, ideal=1),
        )

    def observe(self, result: Result) -> dict[str, float]:
        is_binary = result.record.problem.is_binary
        if not is_binary or count_sampled_solutions(result) < _SCORED_SAMPLE_COUNT:
            return {}
        try:
            scores = bias(result, _SCORED_SAMPLE_COUNT)
        except InputError:  # The run's problem is not installed.
            return {}
        values = {name: getattr(scores, name) for name in SCORE_NAMES}
        values["marginal_distance"] = compute_marginal_distance(result, _DISTANCE_SAMPLE_COUNT)
        return {f"bias: {name}": value for name, value in values.items() if value is not None}
