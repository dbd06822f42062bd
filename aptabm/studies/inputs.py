"""What a study takes besides its scenario, and the hash that stands for its inputs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from secrets import token_hex
from typing import Any

from aptabm.errors import InputError
from aptabm.fingerprint import fingerprint


@dataclass(frozen=True)
class Extension:
    """A user's own code in a study: a function to set up each replication, and a model's class."""

    setup: Callable[[Any], Any] | None = None
    model: type | None = None

    def __post_init__(self) -> None:
        if self.setup is not None and not callable(self.setup):
            raise InputError(f"setup must be a function of a simulation, not {self.setup!r:.60}.")
        if self.model is not None:
            from aptabm.engine.simpy.model import FleetModel

            if not (isinstance(self.model, type) and issubclass(self.model, FleetModel)):
                raise InputError(f"model must be a subclass of FleetModel, not {self.model!r:.60}.")

    @cached_property
    def fingerprint(self) -> str | None:
        """A hash of the code when first asked, or None if it cannot be pinned down."""
        return fingerprint([self.setup, self.model])

    @cached_property
    def digest(self) -> str:
        """The fingerprint, or else random digits, which no other code shares."""
        return self.fingerprint or token_hex(32)

    def __bool__(self) -> bool:
        return self.setup is not None or self.model is not None


def hash_of(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()
