"""Declared parameters and their specs."""

from typing import Literal

import vacuabench as vb
from vacuabench.formats.spec import parse_spec


def test_literals_and_tuples_round_trip_through_a_spec():
    class Network(vb.Searcher):
        order: Literal[2, 4] = 2
        layers: tuple[int, ...] = (8,)

    _, settings = parse_spec(Network(order=4, layers=(16, 32)).spec)
    assert Network(**settings).settings == {"order": 4, "layers": (16, 32)}
