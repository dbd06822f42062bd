"""A batch's devices as they stand at time 0: one DEVICE record per replication and device."""

from typing import Any

import numpy as np

from aptabm.engine.links import Arcs
from aptabm.engine.setup import Batch, Setup
from aptabm.rules.clocks import NEVER
from aptabm.rules.events import DUE, SCAN
from aptabm.rules.jit import kernel
from aptabm.rules.random.bits import STEP, mix, uniform
from aptabm.rules.random.sampling import EXPONENTIAL
from aptabm.rules.random.streams import seed
from aptabm.rules.state import DEVICE, HOP_STREAM
from aptabm.scenario.fields import FIELDS, RANDOM_FIELDS

_STREAMS = {name: FIELDS[name].stream for name in RANDOM_FIELDS} | {"hop_gaps": HOP_STREAM}


def new_table(setup: Setup, batch: Batch, arcs: Arcs) -> Any:
    """Replication after replication, each with its devices in the setup's order."""
    table = unseeded_table(setup, batch, arcs)
    if len(batch.replications) > 1:  # as bytes, since NumPy copies records field by field
        table = np.tile(table.view(np.uint8), len(batch.replications)).view(DEVICE)
    table["bin_edge"][: batch.width] = setup.bin_ticks if batch.timeline else NEVER
    table["logged"][: batch.width] = batch.timeline and batch.max_events > 0
    numbers = np.arange(batch.replications.start, batch.replications.stop, dtype=np.uint64)
    seed_table(table, setup.run_key, numbers, setup.device_keys(batch))
    return table


def seed_table(table: Any, run_keys: Any, replications: Any, device_keys: Any) -> None:
    """`replications` are the table's numbers, and `run_keys` one key or one for each."""
    keys = np.empty(len(table), np.uint64)
    _key_devices(table, keys, run_keys + STEP * replications, device_keys)
    for name, purpose in _STREAMS.items():
        _seed_streams(table[name], keys, purpose)


def unseeded_table(setup: Setup, batch: Batch, arcs: Arcs) -> Any:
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
        linked, bounds = (
            table[: len(rates)],
            arcs.bounds[batch.start : batch.start + len(rates) + 1],
        )
        linked["first_arc"], linked["last_arc"] = bounds[:-1], bounds[1:]
        linked["hop_gaps"]["kind"] = EXPONENTIAL
        with np.errstate(divide="ignore", over="ignore"):
            linked["hop_gaps"]["first"] = 1 / rates
    return table


@kernel
def _key_devices(devices: Any, keys: Any, replication_keys: Any, device_keys: Any) -> None:
    """Give each device its slot, its random phases and the key to its streams."""
    width = len(device_keys)
    for slot in range(len(devices)):
        key = keys[slot] = mix(mix(replication_keys[slot // width]) ^ device_keys[slot % width])
        device = devices[slot]
        device.slot, device.replica = slot, slot // width
        device.scan_phase = device.scan_phase or uniform(key)
        device.launch_phase = device.launch_phase or uniform(key - STEP)


@kernel
def _seed_streams(streams: Any, keys: Any, purpose: int) -> None:
    for slot in range(len(streams)):
        seed(streams[slot], keys[slot], purpose)
