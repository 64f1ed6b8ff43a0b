"""The order of the stages, the seams between them, and the rules that keep them apart."""

import ast
import math
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ols_native as ols
from ols_native import covariance, pipeline
from ols_native.covariance.scores import as_meat, row_products
from ols_native.formula import TRANSFORMS
from ols_native.formula.transforms import Transform
from ols_native.sources import open as opening
from ols_native.sources.tables import TableSource
from oracles import assert_same_fit, made_up_survey

PACKAGE = Path(ols.__file__).parent
MODULES = {path.relative_to(PACKAGE): ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")}
LAYERS = [
    *("_core", "basics", "config", "errors", "markup", "table"),
    *("sources", "formula", "model", "solver", "covariance", "inference", "present"),
    *("result", "pipeline", "api", "storage", "sklearn", "cli", "__init__", "__main__"),
]
DATA = made_up_survey(300)
X, Y = DATA[["x"]].to_numpy(), DATA["y"].to_numpy()
ENTRY_POINTS = {
    "NumPy": lambda: ols.fit(X, Y),
    "frame": lambda: ols.fit(DATA[["x"]], Y),
    "lm": lambda: ols.lm("y ~ x", DATA),
    "Dataset": lambda: ols.Dataset(DATA).fit("y", ["x"]),
    "forward": lambda: ols.forward("y ~ x", DATA).fit,
    "Accumulator": lambda: ols.Accumulator().update(X, Y).fit(),
}


@pytest.mark.parametrize("entry", ENTRY_POINTS)
def test_a_new_warning_reaches_every_entry_point(entry, monkeypatch):
    monkeypatch.setattr(pipeline, "model_notes", lambda model: (f"Only {model.nobs} rows.",))
    with pytest.warns(ols.FitWarning, match="Only 300 rows"):
        assert ENTRY_POINTS[entry]().warnings[0] == "Only 300 rows."


def test_a_new_covariance_is_one_class_and_one_line(monkeypatch, tmp_path):
    class Doubled(covariance.CovarianceSpec):
        def estimate(self, model):
            return covariance.Covariance(
                "doubled", "twice HC0", 4 * as_meat(model, row_products(model).sums)
            )

    monkeypatch.setitem(covariance.COVARIANCES, "doubled", Doubled())
    DATA.to_csv(path := tmp_path / "s.csv")
    fit, white = ols.lm("y ~ a * x", path, cov="doubled"), ols.lm("y ~ a * x", DATA, cov="HC0")
    assert_allclose(fit.adjusted_means("a")["se"], 2 * white.adjusted_means("a")["se"])
    assert_allclose(ols.fit(X, Y, cov="doubled").bse, 2 * ols.fit(X, Y, cov="HC0").bse)
    assert "twice HC0" in fit.summary()


def test_a_new_transform_is_one_class_and_one_line(monkeypatch):
    class Relative(Transform):
        learns = True

        def learn(self, call, moments):
            return moments.means([1]).item()

        def apply(self, values, learnt):
            return values / learnt

    monkeypatch.setitem(TRANSFORMS, "relative", Relative())
    fit, plain = ols.lm("y ~ relative(x)", DATA), ols.lm("y ~ x", DATA)
    restore, arguments = fit.__reduce__()
    assert_allclose(fit.params[1], plain.params[1] * math.fsum(DATA["x"]) / 300)
    assert_allclose(restore(*arguments).predict({"x": [1]}), plain.predict({"x": [1]}))


class Pages(TableSource):
    def __init__(self, pages):
        self._pages = pages

    def names(self):
        return list(self._pages[0])

    def frames(self, columns):
        return iter(self._pages)


def test_a_new_source_is_one_class_and_one_line(monkeypatch):
    monkeypatch.setattr(
        opening, "_SOURCES", [(lambda data: type(data) is tuple, __name__, "Pages")]
    )
    pages = tuple(DATA.iloc[rows] for rows in np.array_split(np.argsort(DATA["a"].to_numpy()), 7))
    design = ols.Design("w", strata="stratum", psu="psu")
    assert_same_fit(*(ols.lm("y ~ a * scale(x)", data, design=design) for data in (pages, DATA)))
    assert ols.lm("y ~ x", pages, subset=np.arange(300) < 25).nobs == 25


def test_each_package_imports_only_from_earlier_ones():
    for path, tree in MODULES.items():
        own = LAYERS.index(path.parts[0].removesuffix(".py"))
        for node in tree.body:
            if isinstance(node, ast.ImportFrom) and node.level == len(path.parts):
                names = [node.module] if node.module else [alias.name for alias in node.names]
                used = [LAYERS.index(name.split(".")[0]) for name in names if name != "_restore"]
                assert max(used) <= own, (path, names)


def test_no_module_reads_anothers_private_members():
    for path, tree in MODULES.items():
        attributes = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
        own = {node.attr for node in attributes if ast.unparse(node.value) == "self"}
        foreign = {a.attr for a in attributes if a.attr[0] == "_" and a.attr[1] != "_"} - own
        assert foreign <= {"_replace", "_asdict", "_getframe"}, path


def test_only_the_solver_undoes_the_scaling():
    for path, tree in MODULES.items():
        names = {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
        assert path.parts[0] == "solver" or names.isdisjoint(["unscaled", "ldexp"]), path
