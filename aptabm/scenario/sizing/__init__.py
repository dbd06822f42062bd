"""Rough sizes of a run, which choose its horizon and keep it within the limits."""
