"""Tables, summaries, JSON, plots and the scikit-learn regressor."""

import html.parser
import json
import re

import matplotlib.pyplot as plt
import pytest
from numpy.testing import assert_allclose

import ols_native as ols
from oracles import made_up_survey

HOSTILE = "<b>a|b_%&"


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture
def fit(survey):
    survey = survey.replace({"male": HOSTILE, "white": "\x1b[2J\n$\\frac{$"})
    return ols.lm("engagement ~ gender * age + ethnicity", survey, reference={"gender": "female"})


def outputs(fit):
    return (
        fit.summary(),
        fit.tidy(),
        fit.adjusted_means("gender"),
        ols.compare(fit, fit, names=[HOSTILE, "b"]),
    )


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_users_text_stays_text(fit):
    for shown in outputs(fit):
        assert HOSTILE in str(shown)
        assert "\x1b" not in str(shown)
        page = Page(shown._repr_html_())
        assert HOSTILE in page.text
        assert "b" not in page.tags
        assert r"&lt;b&gt;a\|b\_%&amp;" in shown.to_markdown()
        assert r"\textless{}b\textgreater{}a\textbar{}b\_\%\&" in shown.to_latex()
    assert {
        len(re.findall(r"(?<!\\)\|", line)) for line in fit.tidy().to_markdown().splitlines()
    } == {9}


def test_the_summary_shows_bases_counts_and_dropped_rows(survey):
    text = str(ols.lm("engagement ~ gender + age", survey).summary())
    assert re.search(r"gender\[female\] +base +282\n", text)
    assert "24 rows with missing values (engagement 18, gender 6)" in text
    assert "Wald tests of terms" in text


def test_a_table_converts(fit):
    table = fit.anova()
    assert (
        table.to_pandas()["sum_sq"].tolist()
        == table.to_polars()["sum_sq"].to_list()
        == table.to_dict()["sum_sq"]
    )
    assert table.to_dicts()[-1]["f"] is None
    assert table.row("age")["df"] == 1
    assert len(repr(fit.influence()).splitlines()) < 25
    with pytest.raises(KeyError, match="Did you mean 'sum_sq'"):
        table["sumsq"]


def test_compare(survey):
    small, large = (ols.lm(f"engagement ~ {terms}", survey) for terms in ("age", "age + income"))
    table = ols.compare(small, large)
    assert table.row("income")["(1)"] == ""
    assert table.row("age")["(1)"].startswith(f"{small.params[1]:.5f}***")
    assert "do not compare" in str(table)


@pytest.mark.filterwarnings("ignore:Aliased")
def test_json_is_strict_and_does_not_grow_with_the_rows():
    small, large = (
        ols.lm("y ~ a * b + x + I(2 * x)", made_up_survey(n), cluster="psu").to_dict()
        for n in (2000, 50_000)
    )
    assert json.loads(json.dumps(large, allow_nan=False)) == large
    assert len(json.dumps(large)) < 1.05 * len(json.dumps(small))
    assert (large["version"], large["factors"][0]["base"]) == (1, "p")
    assert large["coefficients"][-1]["levels"] == {"a": "r", "b": "v"}
    assert [row["estimate"] for row in large["coefficients"] if row["aliased"]] == [None]
    assert "Aliased" in large["warnings"][0]


def drawn(figure):
    figure.canvas.draw()
    return figure.axes


def test_coefficient_and_mean_plots(fit):
    (axes,) = drawn(fit.plot_coefficients(["gender", "age"]))
    assert [tick.get_text() for tick in axes.get_yticklabels()] == [
        "gender",
        "female (base)",
        HOSTILE,
        "nonbinary",
        "age",
    ]
    assert_allclose(axes.lines[0].get_xdata()[2:], fit.params[1:4])
    drawn(fit.plot_coefficients())
    (axes,) = drawn(fit.plot_means("ethnicity"))
    assert_allclose(axes.lines[0].get_xdata(), fit.adjusted_means("ethnicity")["estimate"])


@pytest.mark.parametrize("n", [300, 100_000])
def test_residual_and_line_plots_draw_few_points(n):
    data = made_up_survey(n)
    for fit in (
        ols.lm("y ~ powers(x, 2) + log(abs(x))", data),
        ols.fit(data["x"].to_numpy(), data["y"], cov="HC1"),
    ):
        (line,) = drawn(fit.plot_line())
        curve = next(each for each in line.lines if each.get_label() == "fit")
        assert curve.get_ydata()[-1] == pytest.approx(fit.fittedvalues[data["x"].argmax()])
        panels = drawn(fit.plot_residuals())
        assert max(len(each.get_xdata()) for axes in (line, *panels) for each in axes.lines) <= 500
    with pytest.raises(ols.NotAvailableError, match="one numeric column"):
        ols.lm("y ~ x + a", data).plot_line()
