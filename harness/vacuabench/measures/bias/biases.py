"""Applies the test of bias to each searcher of a study."""

from dataclasses import dataclass, field

from vacuabench.analysis.pooling import group_by_searcher
from vacuabench.analysis.study import Study
from vacuabench.measures.bias.class_distribution import ClassBias
from vacuabench.measures.bias.levels import LevelEvents
from vacuabench.measures.bias.reference import find_reference
from vacuabench.measures.bias.uniformity import BiasVerdict, SpinBias, UniformityTest


@dataclass(frozen=True)
class Biases:
    """The verdict on each searcher, and the details behind it, by searcher."""

    references: list[str]
    """The names of the references for uniform solutions. If it is empty, there are no verdicts."""
    verdicts: dict[str, BiasVerdict] = field(default_factory=dict)
    spins: dict[str, SpinBias] = field(default_factory=dict)
    classes: dict[str, ClassBias] = field(default_factory=dict)


def compute_biases(study: Study) -> Biases | None:
    """Test each searcher's sample for uniformity.

    Args:
        study: Runs on one instance of a problem.

    Returns:
        The verdicts. It is None, with a note in the study, if the problem is not installed or if
        only its classes matter.
    """
    problem = study.problem
    if problem is None:
        return None
    if problem.classes_only:
        study.notes.append(
            f"There is no verdict on bias for {study.label}: only its classes matter, so there is "
            "no uniform distribution over its solutions to compare with."
        )
        return None
    events = LevelEvents(problem)
    reference = find_reference(study, problem, events)
    test = UniformityTest(problem, events, reference)
    biases = Biases(reference.names)
    for name, runs in group_by_searcher(study.verified, study.labels, with_imports=True).items():
        biases.verdicts[name], class_bias, spin_bias = test.test_runs(runs)
        if class_bias:
            biases.classes[name] = class_bias
        if spin_bias:
            biases.spins[name] = spin_bias
    return biases
