"""An asset is the attacker's while it holds enough of the asset's devices at once."""

from aptabm.rules.clocks import NEVER
from aptabm.rules.jit import rule, subroutine
from aptabm.rules.state import Device, World

# The columns of `World.assets`. Times are in ticks.
ASSET_COLUMNS = ("needs", "holds", "since", "ticks_held", "first_held")
NEEDS, HOLDS, SINCE, TICKS_HELD, FIRST_HELD = range(len(ASSET_COLUMNS))


@rule
def count_for_assets(device: Device, now: int, is_held: bool, world: World) -> None:
    """Note that the attacker now has, or no longer has, the use of the device."""
    if device.is_counted != is_held:
        device.is_counted = is_held
        _recount(device, now, is_held, world)


@subroutine
def _recount(device: Device, now: int, is_held: bool, world: World) -> None:
    for place in range(device.first_asset, device.last_asset):
        asset = world.assets[device.replica, world.asset_of[place]]
        asset[HOLDS] += 1 if is_held else -1
        if is_held and asset[HOLDS] == asset[NEEDS]:
            asset[SINCE] = max(now, world.warmup)
        elif not is_held and asset[HOLDS] == asset[NEEDS] - 1 and now > asset[SINCE]:
            asset[TICKS_HELD] += now - asset[SINCE]
            if asset[FIRST_HELD] == NEVER:
                asset[FIRST_HELD] = asset[SINCE]
