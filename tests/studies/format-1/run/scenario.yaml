name: Format 1
time_unit: 1d
horizon: 6.0
warmup: 0.0
replications: 3
seed: 7
defaults:
  attack_duration:
    exponential: {mean: 1.0}
devices:
- {restore_downtime: 0.125, id: web}
- {data: 4.0, id: =db}
network:
  edges:
  - [web, =db]
  hop_rate: 2.0
