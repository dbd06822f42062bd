name: Format 2
time_unit: 1d
horizon: 6.0
replications: 3
seed: 7
defaults:
  attack_duration:
    exponential: {mean: 1.0}
  interval_gain: 0.6
  attack_cost: 0.3
devices:
- {restore_downtime: 0.125, id: web}
- {data: 4.0, id: =db}
