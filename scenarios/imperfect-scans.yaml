# Four nodes face the same attacks with different scanners. A scan that misses looks clean.
# Missing every other breach raises the time held from 25% to 62.5%. Scanning twice as often
# does not win it back (37.5%), since a missed attack keeps its head start. And a scanner that
# sees only finished breaches gains nothing from the extra scans: it stays at 25%.
name: Imperfect scans
horizon: 100d
warmup: 20d
replications: 500

defaults:
  scan_interval: 4d
  attack_duration: 3d

devices:
  - {id: perfect}
  - {id: half-blind, detection: 0.5}
  - {id: half-blind-twice-as-often, detection: 0.5, scan_interval: 2d}
  - {id: breaches-only, early_detection: 0, scan_interval: 2d}
