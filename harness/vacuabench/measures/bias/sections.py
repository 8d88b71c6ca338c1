"""The tables and sentences of the bias measure."""

from collections.abc import Mapping
from dataclasses import replace

from vacuabench.analysis.cells import format_estimate_cell
from vacuabench.analysis.ground_truth_text import describe_census_date, describe_next_step
from vacuabench.analysis.study import Study
from vacuabench.core.document import (
    Block,
    Cell,
    Row,
    Section,
    Table,
    Text,
    create_method_note,
    create_name_cell,
)
from vacuabench.formats.numbers import (
    MISSING,
    format_count,
    format_float,
    format_list,
    format_percent,
)
from vacuabench.measures.bias.biases import Biases
from vacuabench.measures.bias.class_distribution import ClassBias
from vacuabench.measures.bias.figures import build_orbit_figure, build_spin_figure
from vacuabench.measures.bias.spin_null import Band
from vacuabench.measures.bias.spin_scores import SCORE_NAMES
from vacuabench.measures.bias.uniformity import BiasVerdict, Deviation, SpinBias

_VERDICT_CELLS = {
    True: Text("biased", "bad"),
    False: Text("not detected"),
    None: Text("cannot tell", "note"),
}
_METHOD = (
    "The sample is each run's first distinct solutions, up to 1,000, after any training. Its "
    "frequencies of levels, kinds and classes are held against those of as many uniform draws. "
    "A uniform sampler is called biased at most 5% of the time, over all statistics together."
)
_SPIN_METHOD = (
    "Uniformly spread position means (a small means_ks) indicate a correlated chain, since those "
    "of a uniform sample are bell-shaped. So each score is held against uniform samples of the "
    "same size."
)
_SCORE_MEANINGS = {
    "means_ks": "its position means are spread unlike those of independent samples",
    "pca_r2": "its principal components are polynomials of the first",
    "pc1_share": "one direction carries too much, or too little, of its variance",
    "weight_rank": "it flips small and large weights in the wrong proportion",
    "marginal_slope": "its position means do not follow the true marginals",
}
_MAX_DETAILED_SEARCHERS = 6
"""The spin scores of further searchers are shown only with `--verbose`."""
_NARROW_BAND_WIDTH = 0.005


def build_section(study: Study, biases: Biases) -> Section:
    """Return the section of one problem."""
    section = Section(f"Bias on {study.label}")
    if biases.references:
        section.blocks += [_build_verdict_table(study, biases), create_method_note(_METHOD)]
        section.blocks += describe_census_date(study.census)
    else:
        section.blocks.append(Text("There is no verdict without a reference of uniform solutions."))
        section.blocks += describe_next_step(study)
    if biases.classes:
        section.blocks += _build_class_blocks(study, biases.classes)
    for index, (name, spin_bias) in enumerate(biases.spins.items()):
        table = build_scores_table(study.marked(name), spin_bias)
        section.blocks.append(replace(table, detail=index >= _MAX_DETAILED_SEARCHERS))
    if biases.spins:
        section.blocks += [create_method_note(_SPIN_METHOD), build_spin_figure(biases.spins)]
    return section


def describe_deviation(deviation: Deviation) -> str:
    """Return a phrase such as "x1 = 1: 100%, against 52% if uniform"."""
    observed = _format_statistic(deviation, deviation.observed)
    expected = _format_statistic(deviation, deviation.expected)
    return f"{deviation.name}: {observed}, against {expected} if uniform"


def format_fraction(fraction: float) -> str:
    """Format a fraction as a percentage with one decimal."""
    return f"{100 * fraction:.1f}%"


def build_scores_table(searcher: str, spin_bias: SpinBias) -> Table:
    """Return the table of one searcher's spin scores and their bands."""
    verdict = spin_bias.verdict
    rows: list[Row] = []
    notes = []
    for name in SCORE_NAMES:
        cell = format_estimate_cell(verdict.scores.get(name), "{:.3f}".format)
        if name in verdict.outside:
            cell = replace(cell, text=f"{cell.text} *", tone="bad", extra={"outside": True})
        if name not in verdict.scores:
            notes.append(f"{name} is undefined: {spin_bias.example.reasons[name]}.")
        rows.append([name, cell, _format_band_cell(verdict.bands.get(name))])
    if verdict.outside:
        meanings = "; ".join(_SCORE_MEANINGS[name] for name in verdict.outside)
        notes.insert(0, f"* Outside the band: {meanings}.")
    title = f"{searcher}: {format_count(verdict.runs, 'run')} of {verdict.samples} samples"
    return Table(
        ["score", "median", "if unbiased"],
        rows,
        "lll",
        title,
        legend="The median of each spin score over runs, and its band for uniform samples.",
        name=f"spin scores of {searcher}",
        notes=notes,
    )


def _build_verdict_table(study: Study, biases: Biases) -> Table:
    rows: list[Row] = [
        [
            create_name_cell(name, study.get_searcher_kind(name)),
            verdict.samples,
            _VERDICT_CELLS[verdict.biased],
            *_format_deviation_cells(verdict),
        ]
        for name, verdict in biases.verdicts.items()
    ]
    columns = ["searcher", "samples", "verdict", "deviates most", "found", "uniform", "detectable"]
    notes = [f"The reference is {format_list(biases.references)}."]
    outcomes = {verdict.biased for verdict in biases.verdicts.values()}
    if False in outcomes:
        notes.append(
            "Not detected does not mean uniform: a shift in a frequency that is smaller than the "
            "detectable one could have been missed."
        )
    if None in outcomes:
        notes.append("Where the test cannot tell, it needs more solutions: about 100 in all.")
    return Table(
        columns,
        rows,
        "lrll",
        legend="Whether each searcher's distinct solutions could be a uniform sample, at 5%.",
        notes=notes,
    )


def _format_deviation_cells(verdict: BiasVerdict) -> list[Cell]:
    if verdict.biased is None:
        return [None] * 4
    deviation = verdict.deviations[0]
    shift = None if verdict.biased else verdict.detectable_shift
    return [
        deviation.name,
        Text(_format_statistic(deviation, deviation.observed), numbers=(deviation.observed,)),
        Text(_format_statistic(deviation, deviation.expected), numbers=(deviation.expected,)),
        None if shift is None else Text(format_fraction(shift), numbers=(shift,)),
    ]


def _format_statistic(deviation: Deviation, value: float) -> str:
    return f"{value:.3f}" if deviation.statistic == "spin score" else format_fraction(value)


def _format_band_cell(band: Band | None) -> Text:
    if band is None:
        return Text(MISSING, numbers=(None, None, None))
    digits = 3 if band.high - band.low > _NARROW_BAND_WIDTH else 4
    low = max(band.low, 0)
    text = f"{low:.{digits}f} to {band.high:.{digits}f}"
    return Text(text, numbers=((low + band.high) / 2, low, band.high))


def _build_class_blocks(study: Study, class_biases: Mapping[str, ClassBias]) -> list[Block]:
    name_cells = {
        name: create_name_cell(name, study.get_searcher_kind(name)) for name in class_biases
    }
    rows: list[Row] = []
    for name, class_bias in class_biases.items():
        limit = min(class_bias.unbiased_distance, 1)
        states_per_class = class_bias.states_per_class
        rows.append(
            [
                name_cells[name],
                Text(format_fraction(class_bias.distance), numbers=(class_bias.distance,)),
                Text(f"< {format_fraction(limit)}", numbers=(limit,)),
                Text(format_float(states_per_class), numbers=(states_per_class,)),
            ]
        )
    distance_note = (
        "A uniform sample meets each class in proportion to its number of states. The distance is "
        "the fraction of the sample that would have to move to another class for that."
    )
    columns = ["searcher", "class distance", "if unbiased", "states per class"]
    blocks: list[Block] = [Table(columns, rows, "l", "Classes", detail=True, notes=[distance_note])]
    first_bias = next(iter(class_biases.values()))
    if kind_totals := {kind: total for kind, (_, total) in first_bias.kinds.items() if total}:
        rows = []
        for name, class_bias in class_biases.items():
            recalls = [class_bias.kinds[kind][0] / total for kind, total in kind_totals.items()]
            cells = [Text(format_percent(recall), numbers=(recall,)) for recall in recalls]
            rows.append([name_cells[name], *cells])
        columns = ["searcher", *(f"{kind} ({total:,})" for kind, total in kind_totals.items())]
        blocks.append(Table(columns, rows, "l", "Recall of each kind of class", detail=True))
    if len(first_bias.orbit_sizes) > 1:
        blocks.append(build_orbit_figure(class_biases))
    return blocks
