"""What every other package shares: errors, limits, options, files, threads and array types."""
