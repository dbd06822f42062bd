import numpy as np

from aptabm.io.cells import number_cells


def test_numbers_are_written_as_python_writes_them():
    draws = np.random.default_rng(0)
    powers = 10.0 ** np.arange(-20, 21)
    numbers = np.concatenate(
        [
            [0.0, -0.0, np.nan, np.inf, -np.inf, 5e-324],
            powers,
            np.nextafter(powers, 0),
            draws.normal(size=20_000) * draws.choice(powers, 20_000),
            draws.lognormal(5, 3, 1000).round(2),
        ]
    )
    assert number_cells(numbers) == list(map(repr, numbers.tolist()))
    assert number_cells(np.empty(0)) == []
