"""Reproductions of the papers: their figures, their claims and their open questions."""
