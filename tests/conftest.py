import os

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import reference
from ols_native import _core

os.environ.setdefault("MPLBACKEND", "agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(20270104)


@pytest.fixture
def xy(rng):
    X = rng.standard_normal((200, 2))
    return X, 1 + X @ [2, 3] + rng.standard_normal(200)


@pytest.fixture
def survey():
    return reference.survey()


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    usual = _core.instruction_set()
    _core.use_instruction_set(request.param)
    yield request.param
    _core.use_instruction_set(usual)
