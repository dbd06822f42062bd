"""The options that commands share, and the scenario that they describe."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from aptabm.errors import InputError

if TYPE_CHECKING:
    from aptabm.scenario.scenario import Scenario
    from aptabm.studies.precision import Precision

Source = Annotated[
    str, Argument(metavar="SCENARIO", help="A YAML or JSON file, or a bundled scenario's name.")
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a key, such as attacker.alpha=0.5."),
]
Seed = Annotated[int | None, Option(help="Replace the scenario's seed.")]
Replications = Annotated[int | None, Option(help="Replace the scenario's replications.")]
EngineName = Annotated[
    Literal["auto", "simpy", "compiled"], Option(help="Either gives the same result.")
]
Workers = Annotated[int | None, Option(help="Cores to use.  [default: all that help]")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Plugins = Annotated[
    list[Path] | None, Option("--plugin", metavar="FILE.py", help="Load your own strategies.")
]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="Results folder.  [default: results/NAME-HASH]")
]
Force = Annotated[bool, Option("--force", help="Replace different results in --out.")]
AsJson = Annotated[
    bool, Option("--json", help="Print one JSON object, and write files only with --out.")
]
HalfWidth = Annotated[
    str | None,
    Option(
        "--precision",
        metavar="[METRIC=]WIDTH",
        help="Add replications until the 95% interval of METRIC (data_at_risk) is within ±WIDTH.",
    ),
]
MaxReplications = Annotated[int | None, Option(help="The cap for --precision.  [default: 10000]")]


def pairs(texts: list[str] | None, option: str) -> dict[str, str]:
    """Split each KEY=VALUE."""
    found: dict[str, str] = {}
    for text in texts or ():
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals and value):
            raise InputError(f"{option} needs KEY=VALUE, not {text!r}.")
        if key in found:
            raise InputError(f"{option} names `{key}` twice.")
        found[key] = value
    return found


def read_scenario(
    source: str,
    settings: list[str] | None,
    seed: int | None,
    replications: int | None,
    plugins: list[Path] | None,
) -> Scenario:
    from aptabm.scenario.scenario import load
    from aptabm.strategies.plugins import load_plugin

    for path in plugins or ():
        load_plugin(path)
    changes: dict[str, Any] = {**pairs(settings, "--set")}
    for key, value in (("seed", seed), ("replications", replications)):
        if value is not None:
            changes[key] = value
    return load(source, changes)


def read_precision(text: str | None, cap: int | None) -> Precision | None:
    from aptabm.studies.precision import Precision

    if text is None and cap is not None:
        raise InputError("--max-replications caps --precision, which was not given.")
    caps = {} if cap is None else {"max_replications": cap}
    return None if text is None else Precision.of(text, **caps)
