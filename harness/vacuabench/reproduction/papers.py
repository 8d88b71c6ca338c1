"""Assembles the reproduction of all papers from the runs."""

from typing import NamedTuple

from vacuabench.api import census
from vacuabench.core.document import Section
from vacuabench.reproduction import (
    adk_figures,
    adk_paper,
    flux_and_polytopes,
    line_bundle_scan,
    monad_figures,
    monad_paper,
)
from vacuabench.reproduction.claims import Claim, build_claims_table
from vacuabench.reproduction.experiments import RunsByExperiment
from vacuabench.reproduction.open_questions import answer_open_questions


class Reproduction(NamedTuple):
    """The report sections of all papers, and the verdicts on their claims."""

    sections: list[Section]
    claims: dict[str, list[Claim]]
    """The claims of each paper, by its title."""


def reproduce_papers(runs: RunsByExperiment) -> Reproduction:
    """Return the figures, the verdicts on the claims, and the answers to open questions."""
    bicubic_census = census("monad")
    claims = {
        adk_paper.TITLE: adk_paper.check_claims(runs),
        monad_paper.TITLE: monad_paper.check_claims(runs, bicubic_census),
    }
    figures = {
        adk_paper.TITLE: adk_figures.build_figures(runs),
        monad_paper.TITLE: monad_figures.build_figures(runs, bicubic_census),
    }
    sections = [
        Section(title, [*figures[title], build_claims_table(claims[title])]) for title in claims
    ]
    sections += answer_open_questions(runs, bicubic_census)
    sections += line_bundle_scan.build_sections(runs)
    further_claims = flux_and_polytopes.check_claims()
    sections += [
        Section(title, [build_claims_table(rows)]) for title, rows in further_claims.items()
    ]
    return Reproduction(sections, claims | further_claims)
