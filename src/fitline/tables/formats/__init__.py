"""One kind of table for each place that rows are kept: text, Parquet, workbooks and memory."""
