"""What every study takes: a scenario, however it is given. And the hash that stands for inputs."""

from hashlib import sha256
from os import PathLike

from aptabm.errors import InputError
from aptabm.scenario.scenario import Scenario, load

Source = Scenario | str | PathLike[str]  # text is a path, or the name of a bundled scenario


def as_scenario(source: Source) -> Scenario:
    if isinstance(source, Scenario):
        return source
    if isinstance(source, str | PathLike):
        return load(source)
    raise InputError(f"Expected a Scenario, a path or a bundled name, not {type(source).__name__}.")


def hash_of(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()
