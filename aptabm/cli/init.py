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
) -> None:
    """Write a scenario to start from, and list the bundled ones."""
    from aptabm.scenario.bundled import bundled_names
    from aptabm.scenario.template import starter_scenario

    if name.name in ("", "..") or name.suffix.lower() == ".json":
        raise InputError(f"NAME must name a YAML file, such as fleet or fleet.yaml, not {name}.")
    path = name if name.suffix.lower() in (".yaml", ".yml") else Path(f"{name}.yaml")
    text = starter_scenario(path.stem, inventory, network, path.parent)
    if path.exists():
        raise InputError(f"{path} already exists. Choose another NAME.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        if path.is_file() and not isinstance(error, FileExistsError):
            path.unlink()
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    print(
        f"Wrote {figure(path)}. Fill in its `attack_duration`, which has no default, then run:\n"
        f"  aptabm run {figure(shlex.quote(str(path)))}\n\n"
        "Bundled scenarios, which every command takes by name:"
    )
    for bundled in bundled_names():
        print(f"  {bundled}")
