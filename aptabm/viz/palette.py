"""Colours that colour-blind readers can tell apart. The holders also differ in grey."""

# Lines and marks, after Okabe and Ito.
DEFENDER = "#0072b2"
ATTACKER = "#c2410c"
SERIES = (DEFENDER, ATTACKER, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#999999")

# Areas, from light to dark.
SAFE = "#d3e6f5"
ATTACKED = "#eda63a"
OFFLINE = "#9aa3ac"
HELD = ATTACKER
STATE_COLORS = (SAFE, ATTACKED, HELD, OFFLINE)  # indexed by a device's state
# A device under attack is still the defender's, so that colour only streaks or rings it.
STATE_FILLS = (SAFE, SAFE, HELD, OFFLINE)
STATE_RINGS = ("#7fa9c9", ATTACKED, "#8a2c06", "#6b747d")
STATE_LABELS = ("Defender holds", "Attack under way", "Attacker holds", "Offline")
HEAT = (SAFE, "#f3cfa6", "#e8894a", HELD, "#6e1f06")  # share of time held, from 0 to 1
# Indexed by what scanners and responders are doing.
ACTIVITY_COLORS = ("#56b4e9", "#004a75", "#f0e442", "#e377c2")

SCRIPTED = "#5b3a9b"
INK = "#1f2933"
MUTED = "#5c6773"
RULE = "#c5ccd3"
GRID = "#e8ebee"


def scale_top(largest: float) -> float:
    """Where a scale of shares ends: 100%, unless that would hide all there is to see."""
    tops = (step * 10.0**power for power in range(-6, 0) for step in (1, 2, 5))
    return next((top for top in tops if 1e-9 < largest <= top), 1.0)
