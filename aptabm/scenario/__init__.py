"""What the user describes, checked and frozen."""

from aptabm.scenario.scenario import Scenario, load

__all__ = ["Scenario", "load"]
