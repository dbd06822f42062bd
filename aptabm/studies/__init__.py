"""The questions a user can ask, and the objects that answer them.

`run` lies here, with what the studies share. Each other study has a package, with its function in
`study.py` and its answer in `result.py`.
"""
