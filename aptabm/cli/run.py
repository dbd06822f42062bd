"""`aptabm run`."""

from hashlib import sha256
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

    from aptabm.results.folder import check_destination, default_folder
    from aptabm.studies.remarks import refuse_idle
    from aptabm.studies.run import run

    refuse_idle([scenario], options.pairs(settings, "--set"))
    goal = options.read_precision(precision, max_replications)
    folder = digest = None
    if out or not as_json:
        digest = scenario.digest
        if goal:
            digest = sha256(f"{digest} {goal}".encode()).hexdigest()
        folder = out or default_folder(scenario.name, digest)
        check_destination(folder, digest, force)
    with progress_bar("Simulating") as progress:
        result = run(scenario, engine, workers, cluster=cluster, precision=goal, progress=progress)
    if not as_json:
        _print_result(result)
    if folder:
        from aptabm.studies.storage import save_result

        save_result(result, folder, force, digest)
    if as_json:
        print_json(result.to_json())
    else:
        print(f"\nResults are in {folder}: see timeline.png and report.html.")
    print_notes(result.assumptions, "assumed")
    print_notes(result.notes)


def _print_result(result: "Result") -> None:
    from aptabm.scenario.problems import counted

    scenario = result.scenario
    print(
        f"{figure(scenario.name)}: {counted(len(scenario.fleet), 'device')}, "
        f"{counted(result.replications, 'replication')}, seed {scenario.seed}, "
        f"{result.engine} engine\n"
    )
    print_table(
        ("metric", "mean", "95% interval", "closed form"),
        (
            (name, each.mean, span(each.ci_low, each.ci_high), each.theory)
            for name, each in result.estimates.items()
            if each.mean is not None
        ),
    )
