"""Renderers of a document: terminal, HTML, Markdown, LaTeX, CSV and matplotlib figures."""
