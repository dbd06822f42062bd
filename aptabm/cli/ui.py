"""`aptabm ui`."""

from typing import Annotated

from typer import Argument, Option

from aptabm.cli.options import Plugins


def ui(
    source: Annotated[
        str, Argument(metavar="[SCENARIO]", help="A file, or a bundled scenario's name.")
    ] = "lateral-spread",
    port: Annotated[int, Option(min=0, max=65_535, help="0 takes any that is free.")] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    plugins: Plugins = None,
) -> None:
    """Play a scenario in the browser, and change it as it runs."""
    import asyncio
    import webbrowser
    from threading import Thread

    from aptabm.io.plugins import load_plugin
    from aptabm.ui.server import serve

    def announce(address: str) -> None:
        print(f"The live view is at {address} (Ctrl-C stops it)", flush=True)
        if not no_browser:  # some browsers return only when they are closed
            Thread(target=webbrowser.open, args=[address], daemon=True).start()

    for path in plugins or ():
        load_plugin(path)
    asyncio.run(serve(source, port, announce))
