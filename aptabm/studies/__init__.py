"""The questions that a user can ask, and their results.

Each study is a package, with its function in `study.py` and its result in `result.py`. The modules
here are what the studies share.
"""
