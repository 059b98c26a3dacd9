"""The one table of which options apply to which models. One that cannot apply is refused."""

from collections.abc import Callable
from dataclasses import dataclass

from fitline.errors import FitlineError
from fitline.fitting.options import Options, flag


@dataclass(frozen=True)
class Rule:
    keywords: tuple[str, ...]  # the rule holds when any of these is set
    allows: Callable[[Options], object]
    otherwise: str  # completes a sentence that starts with the option


def _has_folds(options: Options) -> bool:
    return not options.descent and options.checking.cv > 0


def _picks_strength(options: Options) -> bool:
    return options.model.is_penalized and options.model.alpha is None


def _is_robust_exact(options: Options) -> bool:
    return not options.descent and options.model.loss in ("huber", "mae")


RULES = (
    Rule(
        ("features", "degree"),
        lambda o: not o.columns.formula,
        "cannot be combined with --formula. Write those terms in the formula.",
    ),
    Rule(
        ("lr", "momentum", "epochs", "batch_size", "no_scale"),
        lambda o: o.descent,
        "applies only to gradient descent. Add --optimizer, or leave it out.",
    ),
    Rule(
        ("activation",),
        lambda o: o.descent and o.descent.hidden,
        "applies only to hidden layers. Add --hidden, or leave it out.",
    ),
    Rule(
        ("momentum",),
        lambda o: o.descent and o.descent.optimizer != "adam",
        "does not apply to Adam. Use --optimizer sgd or rmsprop, or leave it out.",
    ),
    Rule(
        ("no_intercept",),
        lambda o: not (o.descent and o.descent.hidden),
        "does not apply to hidden layers, which all have biases. Leave it out.",
    ),
    Rule(
        ("cv",),
        lambda o: not o.descent or o.checking.cv == 0,
        "does not apply to gradient descent, which trains once. Use --test-size instead.",
    ),
    Rule(
        ("cv",),
        lambda o: not (o.checking.cv and o.checking.test_size) or _picks_strength(o),
        "has no use beside --test-size, but to pick a named penalty's strength. Leave one out.",
    ),
    Rule(
        ("alpha",),
        lambda o: o.model.is_penalized,
        "is a penalty's strength. Add --penalty ridge, lasso or elastic-net, or leave it out.",
    ),
    Rule(
        ("l1_ratio",),
        lambda o: o.model.penalty == "elastic-net",
        "applies only to --penalty elastic-net. Add that, or leave it out.",
    ),
    Rule(
        ("penalty",),
        lambda o: not (o.model.is_penalized and _is_robust_exact(o)),
        "does not apply to exact Huber or MAE fits. Add --optimizer adam, or leave it out.",
    ),
    Rule(
        ("penalty",),
        lambda o: not o.model.is_penalized or o.model.alpha or _has_folds(o),
        "has no folds to pick its strength from, under --cv 0 or gradient descent. Give --alpha.",
    ),
    Rule(
        ("errors", "cluster"),
        lambda o: not (o.descent or o.model.is_penalized or _is_robust_exact(o)),
        "applies only to exact least-squares and logistic fits with no penalty. Leave it out.",
    ),
    Rule(
        ("cluster",),
        lambda o: o.model.errors in (None, "hc1"),
        "has standard errors of its own. Leave --errors out.",
    ),
    Rule(
        ("order_by",),
        lambda o: _has_folds(o) or o.checking.test_size or (o.descent and o.descent.hidden),
        "orders the held-out rows, and this fit has none. Add --test-size, or leave it out.",
    ),
    Rule(
        ("scheduler",),
        lambda o: not o.descent,
        "runs exact fits only, since descent takes its steps one by one. Leave it out.",
    ),
    Rule(
        ("scheduler",),
        lambda o: o.model.loss != "mae",
        "cannot run exact MAE, which needs all rows in one memory. Use --loss huber instead.",
    ),
)


def check_rules(options: Options) -> None:
    for rule in RULES:
        for keyword in rule.keywords:
            if keyword in options.given and not rule.allows(options):
                raise FitlineError(f"{flag(keyword)} {rule.otherwise}")
