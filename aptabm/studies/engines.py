"""Which engine runs a job, and what happens where a user's compiled strategy has to stop."""

from collections.abc import Generator
from typing import Any, Literal, get_args

import numpy as np

from aptabm.engine.driver import Progress
from aptabm.engine.setup import Batch, Setup
from aptabm.errors import InputError, StrategyError, near_match
from aptabm.rules.events import END, moment
from aptabm.rules.outcome import Outcome
from aptabm.strategies.compiler.values import Fault
from aptabm.studies.inputs import Extension

Engine = Literal["auto", "simpy", "compiled"]
Ran = tuple[list[Outcome], str | None]  # and a note, if the batch was run again in Python

_WORTH_COMPILING = 5e6  # expected events, which SimPy runs in about the time that compiling takes
# The short run on both engines ends after about this many scans, and takes this many devices,
# or all that are coupled. Beyond the limit, SimPy would take too long to start.
_TRIAL_SCANS, _TRIAL_DEVICES, _TRIAL_LIMIT = 1000, 100, 50_000
_trusted: set[tuple[type, type]] = set()


class Choice:
    """`auto` starts a user's strategy on SimPy, and compiles it once enough work is expected."""

    def __init__(self, wanted: Engine, setup: Setup, extension: Extension) -> None:
        if wanted not in get_args(Engine):
            hint = near_match(str(wanted), get_args(Engine))
            raise InputError(f"engine must be auto, simpy or compiled, not {wanted!r}.{hint}")
        self._wanted, self._setup, self._extension = wanted, setup, extension
        self._obstacle = setup.players.refusal
        if extension:
            self._obstacle = "`setup` or `model` is written in Python, which does not compile"
        if wanted == "compiled" and self._obstacle:
            raise InputError(f"{self._obstacle}. Use the engine `auto` or `simpy`.")
        is_automatic = wanted == "auto" and not extension
        self._is_open = is_automatic and bool(setup.players.own)
        is_compiled = wanted == "compiled" or (is_automatic and not self._is_open)
        self.engine = "compiled" if is_compiled else "simpy"
        self.notes: list[str] = []
        if self._is_open and not self._obstacle and not setup.fits_simpy:
            self.expect(np.inf)
        if self.engine == "simpy":
            setup.check_fits_simpy()

    def expect(self, events: float) -> None:
        """Reconsider, given all the events that the study should now take."""
        if self._is_open and events >= _WORTH_COMPILING:
            self._is_open = False
            if self._obstacle:
                self._give_up(self._obstacle)
            else:
                self.engine = "compiled"

    def try_out(self, replication: int) -> None:
        """Before relying on a user's new kernel, see that a short run of it equals SimPy's."""
        if self.engine == "compiled" and self._setup.players.own and not self._agrees(replication):
            cause = "A short run of the compiled strategy differed from Python's"
            if self._wanted == "compiled":
                raise StrategyError(f"{cause}. Use the engine `auto` or `simpy`.")
            self._setup.check_fits_simpy()
            self._give_up(cause)

    def run(self, batch: Batch, progress: Progress | None) -> Ran:
        note = None
        if self.engine == "compiled":
            from aptabm.engine.compiled.run import CompiledRun

            run = CompiledRun(self._setup, batch)
            run.progress = progress or run.progress
            try:
                return [run.finish()], None
            except Fault as fault:
                cause = self._setup.players.explain(fault)
            if self._wanted == "compiled" or not self._setup.fits_simpy:
                raise StrategyError(f"{cause}. The engine `simpy` shows what Python does.")
            note = f"{cause}, so those replications were run again on SimPy."
        first, *others = (range(each, each + 1) for each in batch.replications)
        batches = [batch._replace(replications=first)]
        batches += [Batch(only, batch.start, batch.stop) for only in others]
        return [self._run_simpy(each, progress) for each in batches], note

    def _run_simpy(self, batch: Batch, progress: Progress | None) -> Outcome:
        from aptabm.engine.simpy.controls import Controls

        simulation = Controls(self._setup, batch, self._extension.model)
        if (start := self._extension.setup) and isinstance(process := start(simulation), Generator):
            simulation.process(process)
        return simulation.finish(progress)

    def _give_up(self, cause: str) -> None:
        self.engine = "simpy"
        self.notes.append(f"{cause}. It ran on SimPy, which is far slower.")

    def _agrees(self, replication: int) -> bool:
        from aptabm.engine.compiled.run import CompiledRun

        setup, scenario = self._setup, self._setup.scenario
        width = len(setup.order) if scenario.blotto else max(setup.coupled_count, _TRIAL_DEVICES)
        batch = Batch(range(replication, replication + 1), 0, min(width, len(setup.order)))
        if batch.width > _TRIAL_LIMIT:
            return True
        compiled = CompiledRun(setup, batch)
        if (kernel := (type(compiled.world.defender), type(compiled.world.attacker))) in _trusted:
            return True

        # Double the time, for nobody knows how often the strategy moves.
        until, expected = 0, None
        for halvings in range(setup.horizon.bit_length(), -1, -1):
            try:
                compiled.advance(stop := moment(setup.horizon >> halvings, END))
            except Fault:  # the run itself will get there too
                break
            until, expected = stop, _state(compiled)
            if compiled.tallies()["cycle"].sum() > _TRIAL_SCANS:
                break
            if scenario.expected_events * batch.width / len(setup.order) > 50_000 << halvings:
                break
        from aptabm.engine.simpy.model import build_model

        _, python = build_model(setup, batch)
        python.advance(until)
        if expected and _state(python) != expected:
            return False
        _trusted.add(kernel)
        return True


def _state(run: Any) -> list[Any]:
    if isinstance(run.devices, np.ndarray):
        moves = run.devices[["interval", "wait"]].tolist()
    else:
        moves = [(device.interval, device.wait) for device in run.devices]
    # Adding 0 gives both zeros the same bytes: a kernel's `round(-0.3)` is -0.0.
    return [run.tallies().tobytes(), (np.array(moves, float) + 0).tobytes()]
