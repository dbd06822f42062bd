# Attacks are cheap, so the attacker strikes right after every scan, whatever the defender does.
# Where scans are cheap too, the defender scans twice a day and catches every attack that takes
# time. Where they are dear, it settles for once a day. Try `aptabm solve pure-equilibrium`.
name: Pure equilibrium
horizon: 365d

defender: {strategy: equilibrium, alpha: 0.9}
attacker: {strategy: equilibrium, alpha: 0.8}

defaults:
  max_interval: 1d
  attack_duration: {levels: [0.46, 0.5, 0.04]}    # instant, half a day, a day
  attack_cost: 0.3

devices:
  - {id: cheap-scans, interval_gain: 0.3}
  - {id: dear-scans, interval_gain: 0.6}
