"""The efficiency measure: what it costs each searcher to find solutions of one problem."""

lazy from vacuabench.measures.efficiency.comparisons import efficiency

__all__ = ["efficiency"]
