"""The command line, which is the only code that exits or handles the signals of its own process.

Commands import the rest of crftool when they run, so that --help never waits for numpy or numba.
"""
