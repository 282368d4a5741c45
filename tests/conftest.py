import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

import pgm
from pgm.kernels.jit import compilation

# numba reads this when it is first imported, which importing pgm does not do.
os.environ["NUMBA_BOUNDSCHECK"] = "1"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.explicit, Phase.generate],
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture
def tier():
    """Whether a test's kernels are compiled. A module may override this."""
    return "always"


@pytest.fixture(autouse=True)
def one_tier(tier):
    """Keep the clock from changing the tier, and so the last digits, in the middle of a test."""
    with compilation(tier):
        yield


@pytest.fixture(params=["always", "never"], ids=["compiled", "uncompiled"])
def either_way(one_tier, request):
    """Run the test with compiled kernels, and again without."""
    with compilation(request.param):
        yield


@pytest.fixture(scope="session")
def corpus():
    """The folder of public files with known answers."""
    if not os.environ.get("PGM_CORPUS"):
        pytest.skip("PGM_CORPUS is not set")
    return Path(os.environ["PGM_CORPUS"])


@pytest.fixture
def limit_memory():
    """`pgm.set_memory_limit`, undone after the test."""
    yield pgm.set_memory_limit
    pgm.set_memory_limit(None)
