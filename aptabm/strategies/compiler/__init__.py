"""Translates a user's plain class into source for Numba that gives Python's results, or stops.

In that source every number, truth value and text is a float. The translator knows which Python
types each could have, and adds a check wherever Python would raise or give another result.
So `return seen.interval / self.growth` becomes, roughly:

    v1 = 1.0 * seen.interval
    if data[0] == 0: raise Fault("next_interval", 0)
    v2 = v1 / data[0]

| Module       | Job                                                                   |
|--------------|-----------------------------------------------------------------------|
| `program`    | the entry point, `translate`: offers `seen` and `draws`, wraps it all |
| `translator` | calls, attributes, statements and expressions                         |
| `flow`       | branches and loops                                                    |
| `arithmetic` | operators and functions of numbers                                    |
| `containers` | sequences, dicts and sets                                             |
| `library`    | built-in functions, restated in Python that can be translated         |
| `writer`     | the lines of source, and the names in them                            |
| `storage`    | the strategy's values, laid out as two arrays of floats               |
| `values`     | what is known about a variable                                        |
"""
