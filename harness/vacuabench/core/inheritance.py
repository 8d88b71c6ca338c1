"""Rules for which inherited members of a `Problem` subclass are still valid.

A parent's census or compiled verification describes the parent's value. A subclass that overrides
the value must not inherit them.
"""

_VALUE_MEMBERS = ("space", "value", "landscape")
_SYMMETRY_MEMBERS = ("space", "canonical")
_DEPENDENCIES = frozendict(
    verify=_VALUE_MEMBERS,
    explain=_VALUE_MEMBERS,
    explain_penalties=(*_VALUE_MEMBERS, "explain"),
    census_plan=(*_VALUE_MEMBERS, "canonical"),
    list_known_solutions=_VALUE_MEMBERS,
    log_solution_count=_VALUE_MEMBERS,
    marginals=_VALUE_MEMBERS,
    uniform_sampler=_VALUE_MEMBERS,
    random_images=_SYMMETRY_MEMBERS,
    compute_orbit_sizes=_SYMMETRY_MEMBERS,
)
_COMPILABLE_METHODS = ("value", "canonical", "verify")


def find_compiled_methods(cls: type, root: type) -> frozenset[str]:
    """Return the methods that the landscape of `cls` implements, and that no subclass overrides.

    Args:
        cls: A subclass of `root`.
        root: `Problem`, whose own definitions are defaults and do not count.
    """
    bases = _list_bases(cls, root)
    landscape_index = _find_definition(bases, "landscape")
    if landscape_index == len(bases):
        return frozenset()
    return frozenset(
        name for name in _COMPILABLE_METHODS if landscape_index <= _find_definition(bases, name)
    )


def reset_outdated_members(cls: type, root: type) -> None:
    """Restore the default of each inherited member of `cls` that depends on an overridden one.

    Args:
        cls: A subclass of `root`, which is modified.
        root: `Problem`, which supplies the defaults.
    """
    bases = _list_bases(cls, root)
    for member, dependencies in _DEPENDENCIES.items():
        member_index = _find_definition(bases, member)
        dependency_index = min(_find_definition(bases, name) for name in dependencies)
        is_outdated = dependency_index < member_index < len(bases)
        # A mixin or an abstract base is written for whichever value its subclass defines.
        if is_outdated and _defines_value(bases[member_index], root):
            setattr(cls, member, getattr(root, member))


def _list_bases(cls: type, root: type) -> list[type]:
    return [base for base in cls.__mro__ if base is not root]


def _find_definition(bases: list[type], member: str) -> int:
    """Return the index of the first base that defines `member`, or `len(bases)`."""
    return next((index for index, base in enumerate(bases) if member in vars(base)), len(bases))


def _defines_value(cls: type, root: type) -> bool:
    return any(vars(base).keys() & {"value", "landscape"} for base in _list_bases(cls, root))
