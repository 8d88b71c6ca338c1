"""A statement from a paper, with our measurement and the verdict."""

from dataclasses import dataclass, field
from typing import Literal

from vacuabench.core.document import Row, Table, Text, Tone

type Outcome = Literal["reproduced", "contradicted", "untested"]
_TONES: dict[Outcome, Tone] = {"reproduced": "good", "contradicted": "bad", "untested": "note"}


@dataclass
class Claim:
    """One claim, and our verdict on it."""

    paper: str
    """What the paper states."""
    ours: str
    """What we measure."""
    reproduced: bool
    reason: str
    """The criterion and, if the claim fails it, the cause."""
    is_testable: bool = True
    """False if our budget or our implementation could explain a failure."""
    verdict: Outcome = field(init=False)

    def __post_init__(self) -> None:
        self.reproduced = bool(self.reproduced)  # a numpy bool is not valid in JSON
        if self.reproduced:
            self.verdict = "reproduced"
        else:
            self.verdict = "contradicted" if self.is_testable else "untested"


def build_claims_table(claims: list[Claim]) -> Table:
    """Return a table with a row for each claim."""
    rows: list[Row] = [
        [claim.paper, claim.ours, Text(claim.verdict, _TONES[claim.verdict]), claim.reason]
        for claim in claims
    ]
    return Table(["the paper says", "we find", "verdict", "because"], rows, "llll")


def is_within_factor(measured: float, published: float, factor: float) -> bool:
    """Return whether `measured` lies between `published / factor` and `published * factor`."""
    return published / factor <= measured <= published * factor
