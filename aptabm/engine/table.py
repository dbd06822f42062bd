"""A batch's devices as they stand at time 0: one DEVICE record per replication and device."""

from typing import Any

import numpy as np

from aptabm.arrays import Ints
from aptabm.engine.links import Arcs
from aptabm.engine.setup import Batch, Setup
from aptabm.rules.clocks import NEVER
from aptabm.rules.events import DUE, SCAN
from aptabm.rules.jit import kernel
from aptabm.rules.random.bits import STEP, mix, uniform
from aptabm.rules.random.sampling import EXPONENTIAL
from aptabm.rules.random.streams import STREAM, seed
from aptabm.rules.state import DEVICE, HOP_STREAM
from aptabm.scenario.fields import FIELDS, RANDOM_FIELDS

_PURPOSES = np.array([*(FIELDS[name].stream for name in RANDOM_FIELDS), HOP_STREAM])
_WORDS = DEVICE.itemsize // 8


def new_table(setup: Setup, batch: Batch, arcs: Arcs) -> Any:
    """Replication after replication, each with its devices in the setup's order."""
    copies = np.arange(len(batch.replications))
    if len(copies) == 1:
        table = blank = blank_table(setup, batch, arcs)
    else:
        key = "blank", batch.start, batch.stop, arcs is setup.arcs
        blank = setup.once(key, lambda: blank_table(setup, batch, arcs))
        table = np.empty(len(copies) * batch.width, DEVICE)
    numbers = (copies + batch.replications.start).astype(np.uint64)
    start_copies(table, blank, copies, setup.run_key, numbers, setup.device_keys(batch))
    if batch.timeline:
        table["bin_edge"][: batch.width] = setup.bin_ticks
        table["logged"][: batch.width] = batch.max_events > 0
    return table


def start_copies(
    table: Any, blank: Any, copies: Ints, run_keys: Any, replications: Any, device_keys: Any
) -> None:
    """Fill these copies of `blank` in the table, and give them the draws of these replications.

    `run_keys` is one key, or one for each copy.
    """
    shape, strides = (len(table), len(_PURPOSES)), (DEVICE.itemsize, STREAM.itemsize)
    streams = np.ndarray(shape, STREAM, table, table.dtype.fields[RANDOM_FIELDS[0]][1], strides)
    keys = run_keys + STEP * replications
    _start_copies(table, streams, _words_of(table), _words_of(blank), copies, keys, device_keys)


def _words_of(table: Any) -> Ints:
    """Each record as a row of integers."""
    return table.view(np.int64).reshape(len(table), -1)


def blank_table(setup: Setup, batch: Batch, arcs: Arcs) -> Any:
    """One replication, before it has any draws."""
    fleet, conditions = setup.scenario.fleet, setup.scenario.conditions
    rows = setup.order[batch.start : batch.stop]
    table = np.zeros(len(rows), DEVICE)

    for name, field in FIELDS.items():
        if name in RANDOM_FIELDS:
            setup.shape(table[name], getattr(fleet, name), rows)
        elif field.in_rules:
            values = getattr(fleet, name)[rows]
            table[name] = setup.ticks(values) if field.quantity == "time" else values
    table["early_detection"][fleet.early_follows[rows]] = -1
    table["row"] = table["profile"] = rows
    table["interval"], table["wait"] = fleet.scan_interval.mean[rows], fleet.attack_wait.mean[rows]
    # A built-in attacker is taken to know the defender's policy. A user's sees no choice early.
    table["last_interval"] = table["interval"] if "attacker" in setup.players.own else -1
    table["sees"] = conditions.sees[rows]
    table["scan_phase"] = ~conditions.defender_random_phase[rows]  # 0 asks for a random one
    table["launch_phase"] = ~conditions.attacker_random_phase[rows]

    for clock in ("scan_clock", "attack_clock"):
        table[clock]["due"], table[clock]["pace"] = NEVER, 1
    table["launch_at"] = table["hop_at"] = table["breach_after"] = table["bin_edge"] = NEVER
    table["launched_at"] = table["scanned_at"] = -1
    table["wait_due"] = True
    table["offline"] = not setup.scenario.is_contest  # where no cycle ever begins

    for name, flags in setup.flags.items():
        table[name] = flags[rows]
    table["step"] = np.where(table["is_staged"], DUE, SCAN)
    if setup.scenario.assets and batch.start == 0:
        members, bounds = table[: setup.coupled_count], setup.memberships[1]
        members["first_asset"], members["last_asset"] = bounds[:-1], bounds[1:]
        members["is_valued"] |= np.diff(bounds) > 0

    if len(rates := arcs.total[batch.start : batch.stop]):
        linked, bounds = table[: len(rates)], arcs.bounds[batch.start :][: len(rates) + 1]
        linked["first_arc"], linked["last_arc"] = bounds[:-1], bounds[1:]
        linked["has_equal_arcs"] = arcs.are_equal[batch.start : batch.stop]
        linked["hop_gaps"]["kind"] = EXPONENTIAL
        with np.errstate(divide="ignore", over="ignore"):
            linked["hop_gaps"]["first"] = 1 / rates
    return table


@kernel
def _start_copies(
    devices: Any, streams: Any, words: Ints, blank: Ints, copies: Ints, keys: Any, device_keys: Any
) -> None:
    width = len(device_keys)
    for index, copy in enumerate(copies):
        for place in range(width):
            slot, key = copy * width + place, mix(mix(keys[index]) ^ device_keys[place])
            for word in range(_WORDS):
                words[slot, word] = blank[place, word]
            device = devices[slot]
            device.slot, device.replica = slot, copy
            device.scan_phase = device.scan_phase or uniform(key)
            device.launch_phase = device.launch_phase or uniform(key - STEP)
            for stream, purpose in enumerate(_PURPOSES):
                seed(streams[slot, stream], key, purpose)
