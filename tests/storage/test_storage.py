"""Pickles: every stored format opens with its numbers, and today's names nothing internal."""

import copy
import io
import json
import pickle
import pickletools

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

import ols_native as ols
import stored
from ols_native import _core
from ols_native.model import Coding
from ols_native.storage import state
from oracles import assert_same_fit
from reference import DATA

pytestmark = pytest.mark.filterwarnings(
    "ignore:Aliased",
    "ignore:The fit is exact",
    "ignore:The response is constant",
    "ignore:1 row has leverage",
)
CORPORA = {
    version: pickle.loads((DATA / f"stored-{version}/corpus.pickle").read_bytes())
    for version in range(1, state.FORMAT + 1)
}
# Answers that the release of format 1 got wrong. Other tests hold them to an oracle.
CORRECTED = {
    ("offset", "anova 2"),
    ("offset", "to_dict", "factors"),
    ("extreme units", "to_dict", "sigma"),
    # The stored fit keeps its centres, which a fresh one now takes with the frequencies.
    ("learnt", "to_dict", "wald_terms"),
}
RECORDED = json.loads((DATA / "stored-1/expected.json").read_text())


@pytest.fixture(scope="module")
def fresh():
    return stored.objects()


def assert_close(actual, expected, path=()):
    """A later release may add keys."""
    if path[:1] == (1,) and path[1:] in CORRECTED:
        return
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_close(actual[key], value, (*path, key))
    elif isinstance(expected, list | tuple):
        for at, pair in enumerate(zip(actual, expected, strict=True)):
            assert_close(*pair, (*path, at))
    elif isinstance(expected, float | np.ndarray):
        assert_allclose(actual, expected, rtol=1e-9, err_msg=str(path))
    else:
        assert actual == expected, path


@pytest.mark.parametrize("name", CORPORA[1])
@pytest.mark.parametrize("version", CORPORA)
def test_stored_objects_open_whole(version, name, fresh):
    (data, expected), new = CORPORA[version][name], fresh[name][1]
    if version == 1:
        # Term tests no longer depend on base levels, nor sigma on the weights' unit.
        today = stored.fit_in(fresh[name][0], new).to_dict()
        is_weighted = today["covariance"]["weights"] not in (None, "copies")
        redefined = ["wald_terms", *["sigma"] * is_weighted]
        expected = {
            **expected,
            "to_dict": expected["to_dict"] | {key: today[key] for key in redefined},
        }
    opened = pickle.loads(data)
    saved_again = pickle.loads(pickle.dumps(opened))
    for each in (opened, saved_again):
        assert_close(stored.results_of(stored.fit_in(each, new), new), expected, (version, name))


@pytest.mark.parametrize("name", RECORDED["expected"])
def test_fits_of_format_one(name, instruction_set):
    opened = pickle.loads((DATA / f"stored-1/{name}.pickle").read_bytes())
    fit = (opened + opened).fit() if name == "accumulator" else opened
    is_matrix = name in ("arrays", "arrays_hc3", "nearly_exact", "accumulator")
    new = RECORDED["new_rows"]["matrix" if is_matrix else "table"]
    expected = dict(RECORDED["expected"][name])
    assert fit.names == expected.pop("names")
    actual = {
        "predict": fit.predict(new),
        "se_fit": fit.intervals(new)["se_fit"],
        "anova": fit.anova(2)["f"],
    }
    for key, values in expected.items():
        value = actual[key] if key in actual else getattr(fit, key)
        assert_allclose(value, np.array(values, float), rtol=1e-9, err_msg=key)


def test_pickles_of_version_one_open(survey):
    """A design-based fit and an accumulator, both of the synthetic survey."""
    fit, accumulator = pickle.loads((DATA / "stored-1/survey.pickle").read_bytes())
    design = ols.Design("weight", strata="stratum", psu="psu")
    fresh = ols.lm("engagement ~ gender * scale(age)", survey, design=design)
    assert_same_fit(fit, fresh)
    assert fit.predict(survey[:3]) == pytest.approx(fresh.predict(survey[:3]))
    assert_same_fit(accumulator.fit(), ols.fit(survey[["age"]], survey["weight"]))


@pytest.mark.parametrize("version", CORPORA)
def test_another_order_of_elimination_changes_no_stored_error(version, monkeypatch):
    monkeypatch.setattr(Coding, "factor_to_eliminate", lambda self: [])
    data, expected = CORPORA[version]["large factor last"]
    assert_close(pickle.loads(data).to_dict(), expected["to_dict"])


@pytest.mark.parametrize("name", CORPORA[1])
def test_loading_changes_no_number_and_solves_nothing(name, fresh, monkeypatch):
    original, new = fresh[name]
    with monkeypatch.context() as patch:
        patch.delattr(_core, "solve")
        loaded = pickle.loads(pickle.dumps(original))
    assert_equal(*(stored.results_of(stored.fit_in(each, new), new) for each in (loaded, original)))


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_pickle_names_one_function_of_ours(fresh, protocol):
    named = set()

    class Watcher(pickle.Unpickler):
        def find_class(self, module, name):
            named.add((module, name))
            return super().find_class(module, name)

    kept = [each for each, _ in fresh.values() if isinstance(each, ols.Fit | ols.Accumulator)]
    Watcher(io.BytesIO(pickletools.optimize(pickle.dumps(kept, protocol)))).load()
    assert {
        pair for pair in named if pair[0].split(".")[0] not in ("numpy", "_codecs", "__builtin__")
    } == {("ols_native", "_restore")}


def test_a_copy_keeps_the_rows(xy):
    fit = ols.fit(*xy)
    assert_equal([copy.copy(fit).resid, copy.deepcopy(fit).resid], [fit.resid] * 2)


def test_joblib_with_memory_maps(fresh, tmp_path):
    fit = fresh["offset"][0]
    joblib.dump(fit, tmp_path / "fit")
    assert_equal(joblib.load(tmp_path / "fit", mmap_mode="r").bse, fit.bse)


def _flip(content):
    content["solution"]["inverse_lt"].flat[0] += 1e-9


DAMAGE = {
    "a number": lambda saved: _flip(saved["content"]),
    "a label": lambda saved: saved["content"]["factors"][0]["labels"].reverse(),
    "a lost key": lambda saved: saved["content"].pop("covariance"),
    "no content": lambda saved: saved.pop("content"),
    "the kind": lambda saved: saved.update(kind="Accumulator"),
    "the format": lambda saved: saved.update(format="two"),
    "everything": dict.clear,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_state_is_refused(fresh, damage):
    restore, (saved,) = pickle.loads(pickle.dumps(fresh["offset"][0].__reduce__()))
    DAMAGE[damage](saved)
    with pytest.raises(ols.DataError, match="damaged"):
        restore(saved)


def test_a_later_format_asks_for_an_upgrade(fresh):
    restore, (saved,) = fresh["accumulator"][0].__reduce__()
    with pytest.raises(ols.DataError, match=r"later ols_native, in format 9.*Upgrade"):
        restore(saved | {"format": 9, "content": None})


def test_the_core_refuses_any_part_of_the_wrong_size(fresh):
    content = fresh["large factor last"][0].__reduce__()[1][0]["content"]
    for kind, whole in (
        (_core.Solution, content["solution"]),
        (_core.CrossMoments, content["moments"]),
    ):
        for key, value in whole.items():
            if isinstance(value, list | np.ndarray) and len(value):
                with pytest.raises(ValueError, match=r"not agree|not fit"):
                    kind.from_state(whole | {key: value[:-1]})
