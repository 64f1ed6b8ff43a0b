import os

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import reference
from ols_native import _core
from ols_native.sources import lazy, streams
from ols_native.sources.files import delimited, labelled, parquet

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


@pytest.fixture(params=["whole", "in parts"])
def batching(request, monkeypatch):
    if request.param == "in parts":
        monkeypatch.setattr(delimited, "BLOCK_BYTES", 1500)
        monkeypatch.setattr(labelled, "PART_VALUES", 300)
        for module in (lazy, parquet, streams):
            monkeypatch.setattr(module, "BATCH_ROWS", 70)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="survey.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save
