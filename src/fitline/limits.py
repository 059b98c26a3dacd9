"""The stated limits on input. Past one, fitline refuses at once."""

COLUMNS = 20_000
CELL_BYTES = 1_000_000
SHEET_CELLS = 50_000_000
TERMS = 5_000  # not counting the levels of the one widest category
LEVELS = 100_000
LEVELS_BY_TERMS = 20_000_000  # the widest category's levels times the other terms
CLASSES = 100
FOLDS = 100
DEGREE = 20
MAGNITUDE = 1e100  # squares of anything larger, or of a range under its inverse, leave float64
MOMENT_BYTES = 2e9  # for all folds
CLUSTER_SUMS = 100_000_000  # clusters times terms
SOFTMAX_CELLS = 10_000_000  # classes times the square of the terms
MAE_ROWS, MAE_TERMS, MAE_CELLS = 10_000_000, 1_000, 100_000_000  # an exact fit holds its rows
PARAMETERS = 20_000_000  # of a network
