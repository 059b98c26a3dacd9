"""The charts' names, apart from the code that draws them, so that a command checks one at once."""

from fitline.errors import FitlineError, quoted, suggestion

# By the report's sections, in its order.
SECTIONS = {
    "How well it predicts": ("fit", "confusion", "residuals", "qq", "influence"),
    "What drives the prediction": ("importance", "coefficients", "effect"),
    "How it was fitted": ("penalty-path", "loss", "batch-loss", "surface", "network"),
    "The data": ("scatter", "histogram", "correlations"),
}
NAMES = ("overview", *(name for names in SECTIONS.values() for name in names))
OF_A_COLUMN = ("coefficients", "effect", "scatter", "histogram")
WITH_LOG_AXIS = ("loss", "batch-loss")


def check_name(name: str, column: str | None = None, log: bool | None = None) -> None:
    if name not in NAMES:
        hint = suggestion(name, NAMES)
        hint = hint if hint.endswith("?") else f"Choose from {', '.join(NAMES)}."
        raise FitlineError(f"There is no chart {quoted(name)}. {hint}")
    for option, value, takers in (("column", column, OF_A_COLUMN), ("log", log, WITH_LOG_AXIS)):
        if value is not None and name not in takers:
            raise FitlineError(
                f"The chart {quoted(name)} takes no {option}; only {', '.join(takers)} do. "
                "Leave it out."
            )
