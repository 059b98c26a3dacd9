"""scikit-learn estimators over the same engine, for pipelines and grid searches."""

import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fitline import api
from fitline.errors import FitlineError, TooFewRowsError

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import (
        check_array,
        check_is_fitted,
        column_or_1d,
        validate_data,
    )
except ImportError as error:
    raise ImportError(
        "fitline.sklearn needs scikit-learn. Install it with: pip install scikit-learn"
    ) from error

# With more terms than rows, this little ridge picks the smallest of the perfect fits.
_LEAST_ALPHA = 1e-6


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """Parameters are the options of `fitline.fit`, and None leaves one to the engine.

    Every column is used, `alpha` alone means ridge, and `cv` is 0 unless it must pick `alpha`.
    After `fit`, `model_` is the whole `fitline.Model`.
    """

    def __init__(
        self,
        *,
        loss: str | None = None,
        penalty: str = "auto",
        alpha: float | None = None,
        l1_ratio: float | None = None,
        degree: int | None = None,
        no_intercept: bool = False,
        categorical: list[str] | None = None,
        errors: str | None = None,
        optimizer: str | None = None,
        lr: float | None = None,
        momentum: float | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        hidden: tuple[int, ...] | None = None,
        activation: str | None = None,
        cv: int | None = None,
        seed: int = 0,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def coef_(self) -> NDArray[Any]:
        """One slope for each term of `model_.terms`, with 0 where it is aliased."""
        return self._coefficients()[..., int(not self.no_intercept) :]

    @property
    def intercept_(self) -> NDArray[Any]:
        return np.asarray(self._coefficients()[..., 0] * (not self.no_intercept))[()]

    def _coefficients(self) -> NDArray[Any]:
        check_is_fitted(self)
        terms = self.model_.result.terms
        if not terms.names:
            raise AttributeError("A network has no coefficients.")
        estimates = np.nan_to_num(terms.figures[:, 0])
        rows = len(set(terms.classes)) or 1
        return estimates.reshape(rows, -1) if isinstance(self, ClassifierMixin) else estimates

    def _table(self, x: Any, reset: bool) -> Any:
        """A frame with names goes to the engine as it is, so that text and dates keep meaning."""
        if hasattr(x, "columns") and all(isinstance(name, str) for name in x.columns):
            validate_data(self, x, reset=reset, skip_check_array=True)
            if hasattr(self, "feature_names_in_"):
                return x
        least = 2 if reset else 1
        return validate_data(
            self, x, reset=reset, ensure_all_finite=False, ensure_min_samples=least
        )

    def _target(self, y: Any, dtype: str | None) -> NDArray[Any]:
        if y is None:
            raise FitlineError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        return np.asarray(column_or_1d(check_array(y, ensure_2d=False, dtype=dtype), warn=True))

    def _fit(self, table: Any, target: NDArray[Any], weights: Any, loss: str) -> None:
        options = {**self.get_params(), "loss": self.loss or loss, "cv": self._folds()}
        if self.alpha is not None and self.penalty == "auto":
            options["penalty"] = "ridge"
        numbered = (f"x{number + 1}" for number in range(self.n_features_in_))
        options["features"] = list(getattr(self, "feature_names_in_", numbered))
        if weights is not None:
            options["weights"] = check_array(weights, ensure_2d=False, input_name="sample_weight")
        try:
            self.model_ = api.fit(table, target, **options)
        except TooFewRowsError:
            if options["penalty"] != "auto":
                raise
            message = f"There are more terms than rows, so this is ridge with alpha {_LEAST_ALPHA}."
            warnings.warn(f"{message} penalty='ridge' cross-validates it.", stacklevel=3)
            options.update(penalty="ridge", alpha=_LEAST_ALPHA)
            self.model_ = api.fit(table, target, **options)

    def _folds(self) -> Any:
        picks_strength = self.penalty not in ("auto", "none") and self.alpha is None
        return self.cv if picks_strength or isinstance(self.cv, Integral) else 0


class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """Predicts a number, by least squares unless `loss` is "huber" or "mae"."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if self.loss == "cross-entropy":
            raise FitlineError("Cross-entropy is a loss for classes. Use Classifier.")
        self._fit(self._table(X, reset=True), self._target(y, "numeric"), sample_weight, "mse")
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        return self.model_.predict(self._table(X, reset=False))


class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Predicts a class, by logistic or softmax regression."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if self.loss not in (None, "cross-entropy"):
            raise FitlineError(f"Classes take cross-entropy, not {self.loss}. Use Regressor.")
        table, labels = self._table(X, reset=True), self._target(y, None)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self._fit(table, codes, sample_weight, "cross-entropy")
        return self

    def predict_proba(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        found = self.model_.predict_probabilities(self._table(X, reset=False))
        # The engine never sees a class whose rows all have no weight.
        probabilities = np.zeros((len(found), len(self.classes_)))
        probabilities[:, list(map(int, self.model_.classes))] = found
        return probabilities

    def predict(self, X: Any) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])
