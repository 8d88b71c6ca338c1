import pytest


@pytest.fixture(params=["python", "kernel"])
def select_mode(request):
    """Map a kernel to itself or to its Python function, so that one source tests both."""
    if request.param == "python":
        return lambda kernel: kernel.function
    return lambda kernel: kernel
