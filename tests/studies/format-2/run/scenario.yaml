name: Format 2
time_unit: 1d
horizon: 6.0
replications: 20
seed: 7
defaults:
  attack_duration:
    exponential: {mean: 30.0}
  breach_cost: 10.0
devices:
- {restore_downtime: 0.125, id: web}
- {data: 4.0, id: =db}
network:
  edges:
  - [web, =db]
  hop_rate: 4.0
responders: {count: 1}
entry:
  devices: [web]
assets:
- devices: [=db]
  id: orders
