import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fitline
from fitline.sklearn import Classifier, Regressor


@pytest.mark.filterwarnings("ignore:There are more terms than rows")
@parametrize_with_checks([Regressor(), Classifier()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_a_frame_keeps_its_categories(houses):
    table = pd.read_csv(houses)
    features, model = table.drop(columns="price"), fitline.fit(table, "price")
    regressor = Regressor().fit(features, table["price"])
    assert_allclose([regressor.intercept_, *regressor.coef_], model.terms["estimate"])
    assert_allclose(regressor.predict(features), model.predict(table))


def test_no_column_is_taken_for_a_row_counter():
    x = np.column_stack([np.arange(50), np.sin(np.arange(50))])
    assert_allclose(Regressor().fit(x, x @ [2, 3]).coef_, [2, 3])


def test_a_grid_search_over_a_pipeline(houses):
    table = pd.read_csv(houses)
    pipeline = make_pipeline(StandardScaler(), Classifier(penalty="ridge"))
    search = GridSearchCV(pipeline, {"classifier__alpha": [1e-3, 1e3]}, scoring="neg_log_loss")
    search.fit(table[["area", "age"]], np.where(table["price"] > 3e5, "dear", "cheap"))
    assert search.best_params_ == {"classifier__alpha": 1e-3}
    assert list(search.predict(pd.DataFrame({"area": [30, 200], "age": 9}))) == ["cheap", "dear"]
