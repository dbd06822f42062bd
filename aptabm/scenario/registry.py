"""Every built-in strategy's parameters and traits, and the same for a user's class.

Code that depends on how a strategy plays asks `player.traits`, and never tests a name. The
strategies themselves are modules of `aptabm.strategies`, named as they are here.
"""

import inspect
import marshal
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from aptabm.errors import Invalid, shown
from aptabm.io import plugins
from aptabm.scenario.quantities import chance, positive, whole

METHODS = {"defender": "next_interval", "attacker": "next_wait", "allocator": "allocate"}
GAME_KEYS = ("alpha", "weighting", "grid")  # which every timing player may be given


class Parameter(NamedTuple):
    default: Any
    read: Callable[[Any], Any] = lambda value: value  # raises `Invalid`


@dataclass(frozen=True)
class Traits:
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    uses: tuple[str, ...] = ()  # of `GAME_KEYS`
    # A user's class may have these four as attributes.
    sees: str | None = None  # the one sight with which it can attack
    learns: bool = False  # so it takes long to settle
    by_chance: bool = False  # it makes random choices, besides those from a known distribution
    aims: bool = False  # an attacker who launches at devices of its choice
    # What theory can know of it.
    steady: bool = False  # it keeps to one distribution, as long as its opponent does
    scheduled: bool = False  # that distribution is the scenario's, and it observes nothing
    equilibrium: bool = False  # or its side of the game's equilibrium
    replies: bool = False  # or its best reply to the opponent's
    traces: bool = False  # on finding a breach, it requests a scan of every neighbour
    trusts_scans: bool = False  # it takes a missed breach for a safe device
    needs_budgets: bool = False  # it cannot play with every number of CPUs
    module: str | None = None  # if not its name
    is_built_in: bool = True
    own: Any = None  # the user's class or object, unless there is none of that name


def _rate(value: Any) -> float:
    return positive(chance(value))


def _discount(value: Any) -> float:
    if (discount := chance(value)) == 1:
        raise Invalid("must be below 1.")
    return discount


def _spare(value: Any) -> str:
    if value not in ("even", "random"):
        raise Invalid(f"expected even or random, not {shown(value)}.")
    return value


def _learner(mixing: int | None = None, **parameters: Parameter) -> Any:
    parameters["mixing"] = Parameter(mixing, partial(whole, low=1, high=10**18))
    return partial(Traits, parameters, ("grid",), learns=True, by_chance=True)


_Q = {
    "learning_rate": Parameter(0.7, _rate),
    "discount": Parameter(0.7, _discount),
    "exploration": Parameter(0.1, chance),
}
_SCHEDULED = Traits(steady=True, scheduled=True)

BUILT_IN: dict[str, dict[str, Traits]] = {
    "defender": {
        "scheduled": _SCHEDULED,
        "tracing": Traits(scheduled=True, traces=True, module="scheduled"),
        "equilibrium": Traits(uses=GAME_KEYS, steady=True, equilibrium=True),
        "greedy": Traits(uses=("grid",), trusts_scans=True),
        "q_learning": _learner(None, **_Q)(trusts_scans=True),
        "q_learning_mixed": _learner(10, **_Q)(trusts_scans=True, module="q_learning"),
        "adaptive": _learner(
            discount=Parameter(0.95, _discount),  # at 0.7 it is too short-sighted for some games
            exploration=Parameter(1.0, chance),
            fade=Parameter(800.0, positive),
        )(),
    },
    "attacker": {
        "scheduled": _SCHEDULED,
        "targeted": Traits(scheduled=True, aims=True, module="scheduled"),
        "subjective": Traits(uses=GAME_KEYS, sees="every_scan", steady=True, replies=True),
        "equilibrium": Traits(uses=GAME_KEYS, sees="every_scan", steady=True, equilibrium=True),
    },
    "allocator": {
        "fixed": Traits({"allocation": Parameter(None)}, steady=True, needs_budgets=True),
        "proportional": Traits(steady=True),
        "random": Traits(steady=True),
        "greedy": Traits({"spare": Parameter("even", _spare)}, learns=True),
        "phc": Traits(
            {
                "learning_rate": Parameter(0.5, _rate),
                "discount": Parameter(0.9, chance),
                "step": Parameter(0.02, _rate),
            },
            learns=True,
            by_chance=True,
        ),
        "hedge": Traits(learns=True, by_chance=True),
        "best_response": Traits(steady=True, replies=True),
        "equilibrium": Traits(steady=True, equilibrium=True),
        "theorem": Traits(steady=True, needs_budgets=True),
    },
}


def traits_of(role: str, strategy: Any) -> Traits:
    """`role` is a key of `METHODS`, and `strategy` a name, a class or an object."""
    if isinstance(strategy, str):
        if strategy in BUILT_IN[role]:
            return BUILT_IN[role][strategy]
        strategy = plugins.find(strategy, METHODS[role])
    accepted: Mapping[str, inspect.Parameter] = {}
    if inspect.isclass(strategy):
        with suppress(ValueError):  # a subclass of `dict` has no signature
            accepted = inspect.signature(strategy).parameters
    sees = getattr(strategy, "sees", None)
    return Traits(
        {
            "**" if each.kind is each.VAR_KEYWORD else name: Parameter(each.default)
            for name, each in accepted.items()
        },
        uses=tuple(key for key in GAME_KEYS if key in accepted),
        sees=sees if role == "attacker" and isinstance(sees, str) else None,
        learns=getattr(strategy, "learns", None) is True,
        by_chance=getattr(strategy, "by_chance", None) is not False,
        aims=role == "attacker" and _aims(strategy),
        is_built_in=False,
        own=strategy,
    )


def _aims(strategy: Any) -> bool:
    """Whether it says so, or one of its methods names `request_launch`."""
    kind = strategy if inspect.isclass(strategy) else type(strategy)
    methods = (inspect.unwrap(each) for _, each in inspect.getmembers(kind, inspect.isfunction))
    codes = marshal.dumps([getattr(each, "__code__", None) for each in methods])
    return getattr(strategy, "aims", None) is True or b"request_launch" in codes
