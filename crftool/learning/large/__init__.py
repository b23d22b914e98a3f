"""Training on a corpus that does not fit in memory, from disk or on a Dask cluster."""
