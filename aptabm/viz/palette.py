"""Colours that colour-blind readers can tell apart. The holders also differ in grey."""

# Lines and marks, after Okabe and Ito.
DEFENDER = "#0072b2"
ATTACKER = "#c2410c"
SERIES = (DEFENDER, ATTACKER, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#999999")

# Areas, from light to dark.
SAFE = "#d6e7f4"
ATTACKED = "#f5bd5c"
OFFLINE = "#8f98a1"
HELD = ATTACKER
STATE_COLORS = (SAFE, ATTACKED, HELD, OFFLINE)  # indexed by a device's state
STATE_LABELS = ("Defender holds", "Attack under way", "Attacker holds", "Offline")
HEAT = (SAFE, "#f3cfa6", "#e8894a", HELD, "#6e1f06")  # share of time held, from 0 to 1

SCRIPTED = "#5b3a9b"
INK = "#1f2933"
MUTED = "#5c6773"
RULE = "#c5ccd3"
GRID = "#e8ebee"
