"""Complete the fleet: fill in the defaults that follow from other fields, and refuse gaps."""

import numpy as np

from aptabm.arrays import Flags
from aptabm.errors import Invalid, counted, shown
from aptabm.scenario.calendar import scan_gaps
from aptabm.scenario.distributions import Distributions
from aptabm.scenario.resolved import NEVER, Fleet
from aptabm.scenario.resolving.layers import Layers
from aptabm.scenario.tables.columns import absent, overlay


def resolve_fleet(layers: Layers, is_entry: Flags, day: float, *, is_contest: bool) -> Fleet:
    roster, columns = layers.roster, dict(layers.columns)
    _check_data_gaps(layers)
    missing = absent(columns["attack_duration"])
    if is_contest or np.count_nonzero(is_entry) < len(roster):
        unattacked = (missing & ~is_entry) | is_contest
        columns["attack_wait"] = columns["attack_wait"].put(~is_entry, NEVER)
        columns["attack_duration"] = columns["attack_duration"].put(unattacked, NEVER)
        missing &= ~unattacked
    if np.count_nonzero(missing):
        who = "" if missing.all() else f", and device {shown(roster.id[missing.argmax()])} has none"
        raise Invalid(
            f"is required{who}. Say how long an attack takes, such as 10h or "
            "{lognormal: {median: 10h, sigma: 1}}. Every answer depends on it: it has no default.",
            "defaults",
            "attack_duration",
        )
    for field in ("scan_duration", "restore_downtime"):
        if (mean := columns[field].mean)[row := int(mean.argmax())] == np.inf:
            raise Invalid("cannot be `never`.", *layers.where_written(field, row))

    # Where `scan_at` replaces `scan_interval`, its gaps stand in for whatever needs intervals.
    scans = columns["scan_interval"]
    if len(rows := columns["scan_at"].nonzero()[0]):
        calendars, which = np.unique(columns["scan_at"][rows], return_inverse=True)
        gaps = Distributions.of([scan_gaps(packed, day) for packed in calendars])
        scans = columns["scan_interval"] = scans.put(rows, gaps.take(which))
    usual = np.where(scans.longest < np.inf, scans.longest, scans.mean)
    usual[usual == 0] = day  # a device that is never scanned has no longest interval
    columns["max_interval"] = overlay(usual, columns["max_interval"])
    follows = absent(columns["early_detection"])
    columns["early_detection"] = overlay(columns["detection"], columns["early_detection"])
    return Fleet(
        roster.id, roster.name, roster.spelt_types, follows, is_entry, roster.extra, **columns
    )


def _check_data_gaps(layers: Layers) -> None:
    """Beside sizes in GB, the default of 1 would quietly make a device count for nothing."""
    for source, rows in layers.roster.data_gaps:
        if len(empty := rows[layers.left_to_default("data")[rows]]):
            raise Invalid(
                f"{source} gives `data` for some devices but leaves {counted(len(empty), 'cell')} "
                f"empty, first for {shown(layers.roster.id[empty[0]])}. Fill them, or say what "
                "they stand for with `defaults: {data: ...}`.",
                "defaults",
                "data",
            )
