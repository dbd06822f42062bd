"""The questions a user can ask, and their results.

`run` lies here, with what the studies share. Each other study has a package, with its function in
`study.py` and its result in `result.py`.
"""
