"""The completeness measure: the fraction of all classes that a searcher finds."""

lazy from vacuabench.measures.completeness.coverage import completeness

__all__ = ["completeness"]
