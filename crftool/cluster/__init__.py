"""Training on several machines. Dask schedules the work, and repeats what a lost worker had done."""
