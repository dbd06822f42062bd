"""The options that the studies' commands share, and what those commands do with them alike."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from aptabm.cli.printing import print_folder, print_overviews, print_result, progress_bar
from aptabm.errors import InputError

if TYPE_CHECKING:
    from aptabm.scenario.scenario import Scenario
    from aptabm.studies.base import StudyResult

Folder = Annotated[
    Path | None, Option(metavar="DIR", help="Results folder.  [default: results/NAME-HASH]")
]
Force = Annotated[bool, Option("--force", help="Replace different results in --out.")]
AsJson = Annotated[
    bool, Option("--json", help="Print one JSON object, and write files only with --out.")
]
Plugins = Annotated[
    list[Path] | None, Option("--plugin", metavar="FILE.py", help="Load your own strategies.")
]
Metric = Annotated[
    str | None, Option(metavar="NAME", help="The metric to print and draw. All are saved.")
]


@dataclass
class Common:
    """The options of every study."""

    source: Annotated[
        str, Argument(metavar="SCENARIO", help="A YAML or JSON file, or a bundled scenario's name.")
    ]
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a key, such as attacker.alpha=0.5."),
    ] = None
    plugins: Plugins = None
    out: Folder = None
    force: Force = False
    as_json: AsJson = False
    seed: Annotated[int | None, Option(help="Replace the scenario's seed.")] = None
    replications: Annotated[int | None, Option(help="Replace the scenario's replications.")] = None
    engine: Annotated[
        Literal["auto", "simpy", "compiled"], Option(help="Either gives the same result.")
    ] = "auto"
    workers: Annotated[int | None, Option(help="Cores to use.  [default: all that help]")] = None
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
    ] = None

    def changes(self) -> dict[str, Any]:
        """The scenario's keys that the options set."""
        own = {"seed": self.seed, "replications": self.replications}
        given = {key: value for key, value in own.items() if value is not None}
        return {**pairs(self.settings, "--set"), **given}

    def varied(self, texts: list[str] | None) -> dict[str, str]:
        """The keys and values of --vary."""
        varied = pairs(texts, "--vary")
        if both := varied.keys() & self.changes().keys():
            raise InputError(f"`{min(both)}` is both set and varied.")
        return varied

    def load_plugins(self) -> None:
        from aptabm.io.plugins import load_plugin

        for path in self.plugins or ():
            load_plugin(path)

    def scenario(self) -> "Scenario":
        from aptabm.scenario.scenario import load

        self.load_plugins()
        return load(self.source, self.changes())

    def keywords(self) -> dict[str, Any]:
        """The options as the study's function takes them."""
        saving = {"out": self.out or not self.as_json, "force": self.force}
        return {"engine": self.engine, "workers": self.workers, "cluster": self.cluster, **saving}

    def show(
        self, result: "StudyResult", print_tables: Callable[[Any], None] = print_overviews
    ) -> None:
        print_result(result, print_tables, self.as_json)
        if self.out or not self.as_json:
            print_folder(self.out or result.default_folder)

    @contextmanager
    def working(self, label: str) -> Iterator[dict[str, Any]]:
        """The keywords, with a progress bar."""
        with progress_bar(label) as progress:
            yield self.keywords() | {"progress": progress}


@dataclass
class Refining(Common):
    """Those of a study that can add replications until it is precise enough."""

    precision: Annotated[
        str | None,
        Option(
            metavar="[METRIC=]WIDTH",
            help="Add replications until METRIC (data_at_risk) is known to ±WIDTH.",
        ),
    ] = None
    max_replications: Annotated[
        int | None, Option(help="The cap for --precision.  [default: 10000]")
    ] = None

    def keywords(self) -> dict[str, Any]:
        from aptabm.studies.precision import Precision

        cap = {} if self.max_replications is None else {"max_replications": self.max_replications}
        if self.precision is not None:
            return super().keywords() | {"precision": Precision.of(self.precision, **cap)}
        if cap:
            raise InputError("--max-replications caps --precision, which was not given.")
        return super().keywords()


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of the command's first parameter, one of the classes above."""
    first, *own = inspect.signature(command).parameters.values()
    group = first.annotation

    def expanded(**values: Any) -> None:
        command(group(**{each.name: values.pop(each.name) for each in fields(group)}), **values)

    every = [*own, *inspect.signature(group).parameters.values()]
    signature = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in every])
    vars(expanded)["__signature__"] = signature
    expanded.__annotations__ = {each.name: each.annotation for each in every}
    expanded.__name__, expanded.__doc__ = command.__name__, command.__doc__
    return expanded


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
