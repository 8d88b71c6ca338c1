"""Display names in which a parameter that varies is named even where it has its default."""

from collections.abc import Collection, Mapping

from vacuabench.formats.spec import format_spec
from vacuabench.formats.spec_values import is_key_in_spec
from vacuabench.storage.record import Component
from vacuabench.utils.grouping import group_by

_MAX_VARYING_KEY_COUNT = 3
"""With more varying parameters, names would be too long to read."""


def name_varying_parameters(
    components: Mapping[str, Component], ignored_keys: Collection[str] = ()
) -> dict[str, str]:
    """Return a display name for each label that omits a varying parameter.

    Among `ga:size=50`, `ga` and `ga:size=500`, the second is displayed as `ga:size=250`.

    Args:
        components: A problem or a searcher for each label. Labels that a user chose are skipped.
        ignored_keys: Parameters that are never named.
    """
    labels = [
        label
        for label, component in components.items()
        if label.startswith(component.spec) and component.spec.partition(":")[0] == component.name
    ]
    display_names = {}
    for name, same_name_labels in group_by(labels, lambda label: components[label].name).items():
        settings = [components[label].parameters for label in same_name_labels]
        varying_keys = {
            key
            for key in settings[0]
            if key not in ignored_keys and _is_varying({values.get(key) for values in settings})
        }
        if len(varying_keys) > _MAX_VARYING_KEY_COUNT:
            continue
        for label in same_name_labels:
            component = components[label]
            named_keys = {
                key for key in component.parameters if is_key_in_spec(key, component.spec)
            }
            if varying_keys <= named_keys:
                continue
            values = {
                key: format_setting(text)
                for key, text in component.parameters.items()
                if key in varying_keys | named_keys
            }
            display_names[label] = format_spec(name, values) + label.removeprefix(component.spec)
    return display_names


def format_setting(text: str) -> str:
    """Return the recorded text of a parameter for display, with "auto" for None."""
    return "auto" if text == "none" else text


def _is_varying(texts: set[str | None]) -> bool:
    """Return whether a parameter has several values other than the automatic default, "none"."""
    return len(texts - {"none"}) > 1
