"""The same passes on a Dask cluster. Only `passes.scheduling` imports this, and only if asked."""
