"""The legend entries of a figure, shared by the terminal and the matplotlib figures."""

from dataclasses import dataclass
from typing import Self

from vacuabench.core.document import Figure

MAX_LABEL_COUNT = 16
"""More labels than this cannot be distinguished by colour and marker."""
_HIGHLIGHT_COUNT = 8


@dataclass(frozen=True)
class Legend:
    """Assigns a style to each label of a figure."""

    style_indices: dict[str, int]
    """The index of the colour and marker of each highlighted label, in legend order."""
    reference_labels: list[str]
    """The labels of reference lines, and of guides that belong to no measured series."""
    other_count: int
    """The number of labels that are not highlighted, because there are too many."""

    @classmethod
    def from_figure(cls, figure: Figure) -> Self:
        """Highlight all labels or, if there are too many, the first `_HIGHLIGHT_COUNT`."""
        all_series = [series for plot in figure.plots for series in plot.series]
        data_labels = dict.fromkeys(
            series.label for series in all_series if series.style != "guide"
        )
        references = [series.label for series in all_series if series.label not in data_labels]
        references += [label for plot in figure.plots for label in plot.reference_lines]
        if len(data_labels) > MAX_LABEL_COUNT:
            highlighted_labels = list(data_labels)[:_HIGHLIGHT_COUNT]
        else:
            highlighted_labels = [label for label in figure.labels if label in data_labels]
        style_indices = {
            label: figure.look_of(label) if label else 0 for label in highlighted_labels
        }
        if max(style_indices.values(), default=0) >= MAX_LABEL_COUNT:
            # The report's palette is too long to give each label a distinct style.
            style_indices = {label: index for index, label in enumerate(highlighted_labels)}
        other_count = len(data_labels) - len(highlighted_labels)
        return cls(style_indices, list(dict.fromkeys(references)), other_count)
