"""Strategies of the timing game.

A built-in one is a NamedTuple of arrays with the same decision method as a user's class, so it
runs unchanged in Python and inside a kernel. Each module's `prepare` does the work that a run
needs once, and returns a function that makes the strategy for a table of devices.
"""
