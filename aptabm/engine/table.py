"""A batch's devices as they stand at time 0: one DEVICE record per replication and device."""

from typing import Any

import numpy as np

from aptabm.engine.kernels import seed_devices
from aptabm.engine.setup import STREAMS, Batch, Setup
from aptabm.rules.clocks import NEVER
from aptabm.rules.sampling import EXPONENTIAL
from aptabm.rules.state import DEVICE


def new_table(setup: Setup, batch: Batch) -> Any:
    """Replication after replication, each with its devices in the setup's order."""
    table = _first_replication(setup, batch)
    if len(batch.replications) > 1:  # as bytes, since NumPy copies records field by field
        table = np.tile(table.view(np.uint8), len(batch.replications)).view(DEVICE)
    table["bin_edge"][: batch.width] = setup.bin_ticks if batch.timeline else NEVER
    table["logged"][: batch.width] = batch.timeline and batch.max_events > 0
    seed_devices(table, setup.run_key, batch.replications.start, setup.device_keys(batch))
    return table


def _first_replication(setup: Setup, batch: Batch) -> Any:
    fleet, habits, blotto = setup.scenario.fleet, setup.scenario.habits, setup.scenario.blotto
    rows = setup.order[batch.start : batch.stop]
    table = np.zeros(len(rows), DEVICE)

    table["row"] = table["profile"] = rows
    for name in ("detection", "max_interval", "interval_gain", "attack_cost"):
        table[name] = getattr(fleet, name)[rows]
    table["early_detection"] = np.where(fleet.early_follows[rows], -1, fleet.early_detection[rows])
    for name in ("scan_downtime", "restore_downtime"):
        table[name] = setup.ticks(getattr(fleet, name)[rows])
    for name, stream in STREAMS.items():
        setup.shape(table[stream], getattr(fleet, name), rows)
    table["interval"], table["wait"] = fleet.scan_interval.mean[rows], fleet.attack_wait.mean[rows]
    table["sees"] = habits.sees[rows]
    table["scan_phase"] = ~habits.defender_random_phase[rows]  # 0 asks for a random one
    table["launch_phase"] = ~habits.attacker_random_phase[rows]

    for clock in ("scan_clock", "attack_clock"):
        table[clock]["due"], table[clock]["pace"] = NEVER, 1
    table["launch_at"] = table["hop_at"] = table["breach_after"] = table["bin_edge"] = NEVER
    table["launched_at"] = table["scanned_at"] = -1
    table["wait_due"] = True
    table["offline"] = not (blotto and blotto.mode == "contest")  # where no cycle ever begins

    if batch.start < setup.linked_count:
        linked = table[: setup.linked_count]
        linked["linked"] = True
        linked["first_arc"], linked["last_arc"] = setup.arc_bounds[:-1], setup.arc_bounds[1:]
        linked["hop_gaps"]["kind"] = EXPONENTIAL
        with np.errstate(divide="ignore", over="ignore"):
            linked["hop_gaps"]["first"] = 1 / setup.hop_rate
    return table
