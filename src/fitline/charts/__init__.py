"""Each chart, defined once as Vega-Lite over named datasets, for every face to show."""
