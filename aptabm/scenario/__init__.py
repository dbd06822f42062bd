"""What the user describes, checked and frozen.

Start at `scenario.py`. Building a scenario goes through these folders in turn:

    syntax/     checks the keys and values as they are written
    tables/     turns inventories and other tables into columns
    resolving/  fills in every device, link, asset and step of the script
    sizing/     chooses a horizon, and refuses a run that would be too long

The result is made of the classes in `resolved.py`, which the engines and the theory read.
"""

from aptabm.scenario.scenario import Scenario, load

__all__ = ["Scenario", "load"]
