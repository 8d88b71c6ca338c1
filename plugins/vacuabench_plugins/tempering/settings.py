"""The parameters of `tempering`."""

import vacuabench as vb


class TemperingSettings(vb.Searcher):
    """The defaults are the same for all problems."""

    rungs: int = vb.parameter(3, "replicas, each with its own temperature", ge=1, le=1000)
    coldest: float = vb.parameter(
        0.01, "downhill acceptance rate of the coldest replica", gt=0, lt=1
    )
    hottest: float = vb.parameter(
        0.2, "downhill acceptance rate of the hottest replica", gt=0, lt=1
    )
    sweep: int = vb.parameter(100, "steps of each replica between exchanges", ge=1, le=10**9)
    lifetime: int = vb.parameter(10, "proposals per move between restarts", ge=1, le=10**9)
    excursions: int = vb.parameter(30, "walks from a known class per sweep", ge=0, le=10**6)
    length: int = vb.parameter(160, "steps per excursion", ge=1, le=10**9)
    rivals: int = vb.parameter(24, "tournament size for an excursion's start", ge=1, le=10**6)
    scan_hits: int = vb.parameter(
        1, "maximum hits of a class whose neighbours are scanned", ge=0, le=10**9
    )
    promising: float = vb.parameter(
        0.05, "acceptance rate below which a row is proposed less", ge=0, le=1
    )
