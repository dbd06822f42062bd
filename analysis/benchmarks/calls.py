"""Every command and public function on a small and a large input, with all cores."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from analysis.benchmarks import inputs
from analysis.benchmarks.measure import launch, launch_command

HEADER = (
    "Work",
    "Input",
    "Command, cold",
    "Warm",
    "Peak",
    "Function, cold",
    "Called again",
    "Peak",
)

_TIMED_TWICE = """
import time, aptabm
{setup}
for _ in range(2):
    start = time.perf_counter()
    {call}
    print(time.perf_counter() - start)
"""
_VARY = "defaults.detection"
_STUDIES = {
    "run": ("", ""),
    "validate": ("", ""),
    "solve": ("", ""),
    "sweep": (f"--vary {_VARY}=0.5:1:6", f", {{'{_VARY}': '0.5:1:6'}}"),
    "compare": ("--defenders scheduled,greedy", ", ['scheduled', 'greedy']"),
    "plan": ("--scans {scans}", ", {scans}"),
}
_PYTHON_ONLY = {
    "load": ("", "aptabm.load({file!r})"),
    "load_result": ("", "aptabm.load_result('run')"),
    "Result.plot_timeline": (
        "result = aptabm.load_result('run')",
        "result.plot_timeline().figure.savefig('t.png')",
    ),
    "Result.plot_graph": (
        "result = aptabm.load_result('run')",
        "result.plot_graph().figure.savefig('g.png')",
    ),
    "Simulation.run": ("", "aptabm.Simulation({file!r}).run()"),
}


def lines() -> Iterator[tuple[str, ...]]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        large = inputs.inventory(
            folder, 10_000, horizon=50, network={"generator": "barabasi_albert", "m": 2}
        )
        for label, file, scans in (
            ("quickstart", "quickstart", 5),
            ("10,000 devices", large, 10_000),
        ):
            for name, (words, arguments) in _STUDIES.items():
                words = f"{name} {file} {words.replace('{scans}', str(scans))} --out {name} --force"
                call = f"aptabm.{name}({file!r}{arguments.replace('{scans}', str(scans))})"
                yield name, label, *_command(words, folder), *_function("", call, folder)
            yield "report", label, *_command("report run", folder), "", "", ""
            for name, (setup, call) in _PYTHON_ONLY.items():
                yield name, label, "", "", "", *_function(setup, call.format(file=file), folder)
        yield from _others(folder)
        for label, file in inputs.unusual(folder).items():
            words, call = f"run {file} --out run --force", f"aptabm.run({file!r}, workers=None)"
            yield "run", label, *_command(words, folder), *_function("", call, folder)


def _others(folder: Path) -> Iterator[tuple[str, ...]]:
    for label, options in (("no files", ""), ("10,000 devices", "--inventory fleet-10000.csv")):
        took = [launch_command(f"init s{len(options)}-{try_} {options}", folder) for try_ in (1, 2)]
        figures = *(f"{each.seconds:.2f} s" for each in took), f"{took[1].megabytes:.0f} MB"
        yield "init", label, *figures, "", "", ""
    for devices, cpus in ((5, 20), (300, 1000)):
        sides = {"defender": {"cpus": cpus}, "attacker": {"cpus": cpus * 3 // 4}}
        fleet = [{"id": f"d{row}", "data": row + 1} for row in range(devices)]
        file = inputs.write(folder, "blotto", devices=fleet, blotto=sides)
        for name in ("solve", "run"):
            command = _command(f"{name} {file} --out {name} --force", folder)
            function = _function("", f"aptabm.{name}({file!r})", folder)
            yield name, f"Blotto, {devices} devices, {cpus:,} CPUs", *command, *function
        call = f"model = aptabm.BlottoModel({file!r}); [model.step() for _ in range(100)]"
        yield (
            "BlottoModel, 100 steps",
            f"{devices} devices",
            "",
            "",
            "",
            *_function("", call, folder),
        )
    own = "class Own:\n    next_interval = lambda self, seen, draws: draws.uniform(0.5, 1)"
    yield "check_strategy", "", "", "", "", *_function(own, "aptabm.check_strategy(Own)", folder)


def _command(words: str, folder: Path) -> tuple[str, ...]:
    cold = launch_command(words, folder, cold=True)
    warm = min(launch_command(words, folder) for _ in range(2))
    return f"{cold.seconds:.2f} s", f"{warm.seconds:.2f} s", f"{warm.megabytes:.0f} MB"


def _function(setup: str, call: str, folder: Path) -> tuple[str, ...]:
    took = launch(_TIMED_TWICE.format(setup=setup, call=call), folder, cold=True)
    first, again = map(float, took.output.split())
    return f"{first:.2f} s", f"{again:.3f} s", f"{took.megabytes:.0f} MB"
