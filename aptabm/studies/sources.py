"""Lets every study take a scenario, a path or the name of a bundled scenario."""

from os import PathLike

from aptabm.errors import InputError
from aptabm.scenario.scenario import Scenario, load


def as_scenario(source: Scenario | str | PathLike[str]) -> Scenario:
    if isinstance(source, Scenario):
        return source
    if isinstance(source, str | PathLike):
        return load(source)
    raise InputError(f"Expected a Scenario, a path or a bundled name, not {type(source).__name__}.")
