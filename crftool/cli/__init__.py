"""The command line: the only code that prints, exits or handles signals.

Commands import the rest of crftool when they run, so that --help never waits for numba.
"""
