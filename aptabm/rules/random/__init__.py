"""Keyed random numbers, the same in Python and in a kernel."""
