"""`aptabm run`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from aptabm.cli.options import Refining
from aptabm.cli.printing import figure, print_table, span

if TYPE_CHECKING:
    from aptabm.studies.run.result import Result

_FEW_DEVICES, _RACING_DEVICES = 5, 20  # a race is run to see what intervals come about

MaxEvents = Annotated[
    int | None, Option(min=0, help="Past these, the timeline is binned.  [default: 1000000]")
]


def run(options: Refining, max_events: MaxEvents = None) -> None:
    """Simulate, and print metrics beside their closed forms."""
    scenario = options.scenario()

    from aptabm.studies.idle import refuse_idle
    from aptabm.studies.run.study import run

    refuse_idle([scenario], options.changes())
    with options.working("Simulating") as keywords:
        if max_events is not None:
            keywords["max_events"] = max_events
        result = run(scenario, **keywords)
    options.show(result, _print_result)


def _print_result(result: "Result") -> None:
    from aptabm.errors import counted
    from aptabm.viz.tables import exposed_table

    scenario = result.scenario
    print(
        f"{figure(scenario.name)}: {counted(len(scenario.fleet), 'device')}, "
        f"{counted(result.replications, 'replication')}, seed {scenario.seed}, "
        f"{result.engine} engine\n"
    )
    metrics = result.overviews()["Metrics"]
    tail = ["p95"] * ("p95" in metrics)
    print_table(
        ("metric", "mean", "95% interval", "closed form", *["1 run in 20 above"] * len(tail)),
        (
            (
                name,
                each.mean,
                span(each.ci_low, each.ci_high),
                each.theory,
                *metrics.loc[name, tail],
            )
            for name, each in result.estimates.items()
            if name in metrics.index
        ),
    )
    is_race = scenario.blotto and scenario.blotto.mode == "race"
    if is_race or len(scenario.fleet) > 1:
        most = _RACING_DEVICES if is_race else _FEW_DEVICES
        table = exposed_table(scenario, result.device_columns, most)
        table["Data"] = [f"{data:,.6g} {scenario.data_unit}".strip() for data in table["Data"]]
        hidden = len(scenario.fleet) - len(table)
        print_table(
            ["most risk", *map(str.lower, table.columns[1:])],
            table.itertuples(index=False),
            labels=1 + ("Type" in table),
            more=f"{hidden:,} more in devices.csv" if hidden else "",
        )
