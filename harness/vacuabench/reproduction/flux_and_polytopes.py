"""Published facts on flux vacua and reflexive polytopes, compared with our results."""

from vacuabench.api import census
from vacuabench.registry import components
from vacuabench.reproduction.claims import Claim

_FLUX_TITLE = "Vacua with Small Flux Superpotential"
_CLASSIFICATION_TITLE = "Classification of Reflexive Polyhedra in Three Dimensions"
_POLYTOPE_SEARCH_TITLE = "New Calabi-Yau Manifolds from Genetic Algorithms"
_EXAMPLE_FLUXES = "M = (-16, 50), K = (3, -4)"
_CLASS_COUNT_3D = 4319
_CLASS_COUNTS_5D = frozendict({7: 9, 8: 115, 9: 1385})
"""The classes that the genetic algorithm found, by the number of lattice points."""


def check_claims() -> dict[str, list[Claim]]:
    """Return the claims, by the title of the paper."""
    return {
        _FLUX_TITLE: [_check_flux_example()],
        _CLASSIFICATION_TITLE: [_check_classification()],
        _POLYTOPE_SEARCH_TITLE: [_check_5d_count(*item) for item in _CLASS_COUNTS_5D.items()],
    }


def _check_flux_example() -> Claim:
    problem = components.problem("flux:manifold=p11169,bound=127")
    state = problem.parse(_EXAMPLE_FLUXES)
    explanation = problem.explain(state)
    flux_census = census(problem)
    forms = problem.canonical(flux_census.representatives)
    is_in_census = (forms == problem.canonical(state[None])).all(axis=1).any()
    return Claim(
        f"{_EXAMPLE_FLUXES} is flat along p = (2/5, 3/10), with D3 charge 124",
        f"p = ({', '.join(explanation['p'])}), with D3 charge {explanation['d3_charge']}",
        is_in_census and explanation["p"] == ["2/5", "3/10"] and explanation["d3_charge"] == 124,
        f"it must be among the {flux_census.classes} classes of the census within ±127",
    )


def _check_classification() -> Claim:
    class_count = census("polytopes").classes
    return Claim(
        f"there are {_CLASS_COUNT_3D:,} reflexive polytopes in three dimensions",
        f"{class_count:,} verified classes",
        class_count == _CLASS_COUNT_3D,
        "the census stops at that count, so it confirms only that there are no fewer",
    )


def _check_5d_count(point_count: int, published_count: int) -> Claim:
    problem = components.problem("polytopes", dimension=5, points=point_count)
    states = problem.list_known_solutions()
    assert states is not None
    forms = problem.canonical(states[problem.verify(states)])
    class_count = len({form.tobytes() for form in forms})
    return Claim(
        f"a GA finds {published_count:,} classes with {point_count} points in five dimensions",
        f"{class_count:,} verified classes in our best known list",
        class_count >= published_count,
        "at least as many must exist; neither list is known to be complete",
    )
