# An equilibrium without attacks. On `hardened` an attack never repays its cost, so daily scans
# are enough. On `exposed` it would, but not against frequent scans, and an attacker who is ready
# to strike as soon as a scan is late keeps the defender to them. Try `aptabm solve truce`.
name: Truce
horizon: 365d

defender: {strategy: equilibrium}
attacker: {strategy: equilibrium, alpha: 0.8}

defaults:
  max_interval: 1d
  attack_duration: {levels: [0.46, 0.5, 0.04]}    # instant, half a day, a day

devices:
  - {id: hardened, attack_cost: 0.8, interval_gain: 0.6}
  - {id: exposed, attack_cost: 0.55, interval_gain: 0.3}
