"""`aptabm init`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from aptabm.cli.printing import figure
from aptabm.errors import InputError


def init(
    name: Annotated[
        Path, Argument(metavar="[NAME]", help="The file to write; .yaml is added.")
    ] = Path("scenario"),
    inventory: Annotated[
        Path | None, Option(metavar="FILE", help="Take the devices from this CSV file or workbook.")
    ] = None,
    network: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="An edge list, GraphML, GML, GEXF, node-link JSON or Matrix Market.",
        ),
    ] = None,
    example: Annotated[
        str | None,
        Option(metavar="SCENARIO", help="Copy this bundled scenario and its tables instead."),
    ] = None,
) -> None:
    """Write a scenario to start from, and list the bundled ones."""
    from aptabm.scenario.bundled import bundled_files, bundled_names
    from aptabm.scenario.template import starter_scenario

    if name.name in ("", "..") or name.suffix.lower() == ".json":
        raise InputError(f"NAME must name a YAML file, such as fleet or fleet.yaml, not {name}.")
    path = name if name.suffix.lower() in (".yaml", ".yml") else Path(f"{name}.yaml")
    command = f"  aptabm run {figure(shlex.quote(str(path)))}"
    if example is not None:
        if inventory or network:
            raise InputError("--example brings its own files: drop --inventory and --network.")
        scenario, *tables = bundled_files(example)
        copies = {path: scenario} | {path.with_name(table.name): table for table in tables}
        _write({copy: source.read_text("utf-8") for copy, source in copies.items()})
        print(f"Wrote {', '.join(map(figure, copies))}. Run it with:\n{command}")
        return
    _write({path: starter_scenario(path.stem, inventory, network, path.parent)})
    print(
        f"Wrote {figure(path)}. Fill in its `attack_duration`, which has no default, then run:\n"
        f"{command}"
    )
    if not (inventory or network):
        heading = "\nBundled scenarios, which every command takes by name and --example copies:"
        print(heading, *bundled_names(), sep="\n  ")


def _write(texts: dict[Path, str]) -> None:
    """Write all of these new files, or none."""
    for path in texts:
        if path.exists():
            other = "NAME" if path.suffix != ".csv" else "folder, as in folder/NAME"
            raise InputError(f"{path} already exists. Choose another {other}.")
    made = []
    try:
        for path, text in texts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                made.append(path)
                file.write(text)
    except OSError as error:
        for each in made:
            each.unlink()
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
