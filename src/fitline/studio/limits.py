"""The most that the page may ask for. The command line has none of these limits."""

UPLOAD_BYTES = 500_000_000
UNPACKED_BYTES = 2_000_000_000  # of an upload that is compressed
UPLOAD_CELLS = 250_000_000  # since Parquet can pack any number into a small file
UPLOAD_REMEDY = "Give it to the command instead, as in: fitline studio FILE"
REQUEST_BYTES = 1_000_000  # of anything but an upload
COLUMNS = 2_000
EPOCHS = 100_000
LAYERS = 8
WIDTH = 1_024
FOLDS = 20
RUNS = 8  # kept at once; the oldest makes way
