"""Registers `vacuabench/Problem-v0` for `gymnasium.make` and `gymnasium.make_vec`, on import."""

import gymnasium

_MODULE = "vacuabench.adapters.environments.standalone"

gymnasium.register(
    "vacuabench/Problem-v0",
    entry_point=f"{_MODULE}:StandaloneEnvironment",
    vector_entry_point=f"{_MODULE}:StandaloneVectorEnvironment",
)
