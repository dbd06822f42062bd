"""The compiled engine: advance a table of devices from one script step or round to the next."""

from time import perf_counter
from typing import Any

import numpy as np

from aptabm.engine import kernels
from aptabm.engine.recorder import Pulse, Recorder
from aptabm.engine.setup import Batch, Change, Setup
from aptabm.engine.table import new_table
from aptabm.engine.tournament import new_tournament
from aptabm.rules.clocks import moment
from aptabm.rules.events import END, EVENT
from aptabm.rules.outcome import Outcome
from aptabm.rules.state import DEVICE, TALLY
from aptabm.rules.streams import SHAPE

# A call of a kernel gets fuel for this many events at first, which is as many as the log can
# take. The fuel then grows until a call lasts about this long, for Ctrl-C has to wait for it.
_FIRST_FUEL, _SECONDS_PER_CALL = 16_384, 0.04
_TALLY_IN_DEVICE = np.dtype(
    {"names": ["tally"], "formats": [f"V{TALLY.itemsize}"], "itemsize": DEVICE.itemsize}
)


def run_compiled(setup: Setup, batch: Batch, pulse: Pulse) -> Outcome:
    return _CompiledRun(setup, batch, pulse).run()


class _CompiledRun:
    def __init__(self, setup: Setup, batch: Batch, pulse: Pulse) -> None:
        self.setup, self.batch, self.pulse = setup, batch, pulse
        self.devices = new_table(setup, batch)
        self.recorder = Recorder(setup, batch)
        linked = setup.linked_count if batch.start == 0 else 0
        self.queue = new_tournament(linked) if linked else None
        self.has_unlinked = linked < batch.width
        # Every call holds the tournament anew, so it must do enough work to be worth that.
        self.fuel = max(_FIRST_FUEL, linked // 2)
        room = 3 * self.fuel + batch.width if self.recorder.logging else 0
        self.log = kernels.EventBuffer(np.zeros(room, EVENT), np.zeros(1, np.int64))
        self.world = self.recorder.world(self.log)
        self.pair: Any = type(self.world.defender), type(self.world.attacker)

    def run(self) -> Outcome:
        setup, blotto, model = self.setup, self.setup.scenario.blotto, None
        if blotto:
            from aptabm.engine.model import FleetModel

            model = FleetModel(setup.scenario, setup.players.allocators, self.batch.replications[0])
        for count, (when, change) in enumerate(setup.agenda()):
            if not blotto or blotto.mode == "race":
                self._advance(when)
            if change:
                self._follow(change, when >> 3)
            elif model and blotto:
                model.step()
                self.recorder.keep_round(model.protection_level, *model.splits)
                self._call(kernels.follow_round, when >> 3, blotto.mode == "race", *model.splits)
            if count % 4 == 0:
                self.pulse((when >> 3) / setup.horizon)
        if model:
            model.release()
        if not blotto or blotto.mode == "race":
            self._advance(moment(setup.horizon, END))
        self._call(kernels.finish)
        return self.recorder.outcome(
            self.devices.view(_TALLY_IN_DEVICE)["tally"].copy().view(TALLY)
        )

    def _advance(self, stop: int) -> None:
        if self.queue:
            self._exhaust(kernels.advance_linked, stop, self.batch.width, self.queue)
        if self.has_unlinked:
            self._exhaust(kernels.advance_alone, stop)

    def _exhaust(self, loop: Any, stop: int, *extras: Any) -> None:
        slot = 0
        while True:
            started = perf_counter()
            slot = self._call(loop, slot, stop, self.fuel, extras=extras)
            if slot == len(self.devices):
                return
            if not self.recorder.logging and perf_counter() - started < _SECONDS_PER_CALL / 2:
                self.fuel *= 4
            some = self.devices["cycle_start"][:: len(self.devices) // 256 + 1]
            self.pulse(float(some.mean()) / self.setup.horizon)

    def _follow(self, change: Change, now: int) -> None:
        batch = self.batch
        mine = (change.places >= batch.start) & (change.places < batch.stop)
        if not mine.any():
            return
        firsts = np.arange(0, len(self.devices), batch.width)
        slots = np.add.outer(firsts, change.places[mine] - batch.start)
        for name, value in change.settings.items():
            self.devices[name][slots] = value
        for stream, shape in change.shapes.items():
            for (name, _), value in zip(SHAPE, shape, strict=True):
                self.devices[stream][name][slots] = value
        if change.profiles is not None:
            self.devices["profile"][slots] = change.profiles[mine]
        self._call(kernels.follow_script, slots.ravel(), now, change.orders)

    def _call(self, function: Any, *arguments: Any, extras: tuple[Any, ...] = ()) -> Any:
        kernel = kernels.kernel_for(function, *self.pair)
        answer = kernel(self.devices, *arguments, self.world, *extras)
        if written := self.log.size[0]:
            self.recorder.keep_events(self.log.records[:written].view(np.uint8).copy().view(EVENT))
            self.log.size[0] = 0
            if not self.recorder.logging:
                self.devices["logged"] = False
        return answer
