"""Turn the `script` key into steps over rows of the fleet."""

from aptabm.arrays import Ints
from aptabm.errors import Invalid, under
from aptabm.scenario.parts import Step
from aptabm.scenario.roster import Roster
from aptabm.scenario.schema import Spec
from aptabm.scenario.selection import SELECTORS, select


def resolve_script(spec: Spec, roster: Roster) -> tuple[Step, ...]:
    # Steps that select alike share one array, so a long script over a large fleet stays small.
    selections: dict[str, Ints] = {}
    steps = []
    for position, entry in enumerate(spec.get("script", ())):
        with under("script", position):
            if not entry.get("set") and "do" not in entry:
                raise Invalid("needs `set` or `do`.")
            if (key := repr([entry.get(key) for key in SELECTORS])) not in selections:
                selections[key] = select(entry, spec, roster)
        changes = entry.get("set", {})
        steps.append(Step(entry["at"], selections[key], changes, entry.get("do"), position))
    return tuple(sorted(steps, key=lambda step: step.at))
