"""`aptabm run`."""

from typing import TYPE_CHECKING

from aptabm.cli import options
from aptabm.cli.printing import figure, print_json, print_notes, print_table, progress_bar, span

if TYPE_CHECKING:
    from aptabm.studies.result import Result


def run(
    source: options.Source,
    settings: options.Settings = None,
    seed: options.Seed = None,
    replications: options.Replications = None,
    precision: options.HalfWidth = None,
    max_replications: options.MaxReplications = None,
    engine: options.EngineName = "auto",
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    plugins: options.Plugins = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Simulate a scenario, and print its metrics beside their closed forms."""
    scenario = options.read_scenario(source, settings, seed, replications, plugins)

    from aptabm.studies.remarks import refuse_idle
    from aptabm.studies.run import run

    refuse_idle([scenario], options.pairs(settings, "--set"))
    goal = options.read_precision(precision, max_replications)
    with progress_bar("Simulating") as progress:
        result = run(scenario, engine, workers, cluster=cluster, precision=goal, progress=progress)
    if as_json:
        print_json(result.to_json())
    else:
        _print_result(result)
    print_notes(result.assumptions, "assumed")
    print_notes(result.notes)


def _print_result(result: "Result") -> None:
    scenario = result.scenario
    print(
        f"{figure(scenario.name)}: {len(scenario.fleet):,} devices, {len(scenario.links):,} links, "
        f"{result.replications:,} replications, seed {scenario.seed}, {result.engine} engine\n"
    )
    print_table(
        ("metric", "mean", "95% interval", "closed form"),
        (
            (name, each.mean, span(each.ci_low, each.ci_high), each.theory)
            for name, each in result.estimates.items()
            if each.mean is not None
        ),
    )
