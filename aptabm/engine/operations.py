"""A scenario's calendar and pools, in the form that the rules use."""

import numpy as np

from aptabm.rules import state
from aptabm.rules.calendars import hours_in_ticks, week_of
from aptabm.rules.pools import FREE
from aptabm.scenario.calendar import ALWAYS
from aptabm.scenario.resolved import WorkPool
from aptabm.scenario.scenario import Scenario


def new_operations(scenario: Scenario, replications: int) -> state.Operations:
    """With every queue empty."""

    def new_pool(pool: WorkPool | None) -> state.Pool:
        count, shape = pool.count if pool else 0, (replications, len(scenario.fleet) * bool(pool))
        counts = np.zeros((replications, 2), np.int64)
        counts[:, FREE] = count
        hours = hours_in_ticks(pool.hours if pool else ALWAYS, week)
        return state.Pool(count, hours, counts, *(np.zeros(shape, np.int64) for _ in range(3)))  # type: ignore[arg-type]

    week, isolate = week_of(scenario), bool(scenario.responders and scenario.responders.isolate)
    return state.Operations(
        week, new_pool(scenario.scanners), new_pool(scenario.responders), isolate
    )
