"""Turns a user's plain class into source for Numba that gives Python's results, or stops.

Every number, truth value and text is a float in that source. The translator knows which Python
types each could have, and adds a check wherever Python would raise or give another result.
"""
