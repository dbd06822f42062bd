from dataclasses import fields

import pytest

from aptabm.scenario import Scenario, load
from aptabm.scenario.distributions import Distributions


@pytest.fixture
def write(tmp_path):
    def write_file(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content.encode(encoding))
        return path

    return write_file


@pytest.fixture
def load_text(write):
    return lambda text, name="s.yaml": load(write(name, text))


@pytest.fixture(scope="session")
def make():
    """A scenario with a default attack duration, beside whatever else is given."""

    def make_scenario(defaults=(), **keys):
        return Scenario(defaults={"attack_duration": 0.3, **dict(defaults)}, **keys)

    return make_scenario


@pytest.fixture(scope="session")
def contents():
    """A scenario's fleet, links and script as plain values that compare with ==."""

    def plain(column):
        if isinstance(column, Distributions):
            return [column[row] for row in range(len(column))]
        if isinstance(column, dict):
            return {key: plain(cells) for key, cells in column.items()}
        return column.tolist() if hasattr(column, "tolist") else column

    def of(scenario):
        parts = [scenario.fleet, scenario.links]
        steps = [(s.at, s.devices.tolist(), s.set, s.do) for s in scenario.script]
        return [
            {f.name: plain(getattr(part, f.name)) for f in fields(part)} for part in parts
        ], steps

    return of
