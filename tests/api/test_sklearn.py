import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import check_estimator

from ols_native.sklearn import OLSRegressor

HOSTILE = "<b>a|b_%&"


# Its checks fit tiny and degenerate data on purpose.
@pytest.mark.filterwarnings(
    "ignore:Aliased",
    "ignore:The fit is exact",
    "ignore:There are as many coefficients",
    "ignore:The response is constant",
    "ignore::sklearn.exceptions.SkipTestWarning",
)
def test_the_regressor_passes_scikit_learns_checks():
    checks = check_estimator(OLSRegressor(), on_fail=None)
    assert len(checks) > 50
    assert not [check for check in checks if check["status"] == "failed"]


def test_the_regressor_in_a_pipeline(xy):
    ours, theirs = (
        make_pipeline(PolynomialFeatures(3, include_bias=False), model).fit(*xy)
        for model in (OLSRegressor(), LinearRegression())
    )
    assert_allclose(ours.predict(xy[0]), theirs.predict(xy[0]))
    assert np.isfinite(ours[-1].result_.bse).all()
