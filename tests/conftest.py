import os
import signal

import pytest
from hypothesis import HealthCheck, settings

lazy from vacuabench.ground_truth import cache, lookup

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


def pytest_configure(config):
    # Kernels stay cached between test runs, separately from the user's cache.
    os.environ.setdefault("VACUABENCH_CACHE", str(config.rootpath / ".pytest_cache" / "vacuabench"))
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # A shell starts background jobs with SIGINT ignored, which would break the SIGINT tests.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _enter_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # A pytest subprocess that inherits this variable disables its benchmarks.
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)


@pytest.fixture
def empty_ground_truth_cache(tmp_path, monkeypatch):
    """Redirect the cache of censuses and estimates. The kernel cache is unchanged."""
    directory = tmp_path / "ground-truth-cache"
    monkeypatch.setattr(cache, "get_cache_directory", lambda kind: directory / kind)
    return directory


@pytest.fixture
def ample_ground_truth_time(monkeypatch):
    """Raise the timeouts of a report's censuses and estimates, so that CPU load has no effect."""
    monkeypatch.setattr(lookup, "TIMEOUT_SECONDS", dict.fromkeys(lookup.TIMEOUT_SECONDS, 300.0))


@pytest.fixture
def no_ground_truth_time(ample_ground_truth_time, monkeypatch):
    """Set the ground truth timeouts to 0, so that a report uses only cached censuses and estimates.

    Requesting `ample_ground_truth_time` makes this fixture run second and override it.
    """
    monkeypatch.setattr(lookup, "TIMEOUT_SECONDS", dict.fromkeys(lookup.TIMEOUT_SECONDS, 0.0))
