name: Format 1
time_unit: 1d
horizon: 100.0
warmup: 0.0
replications: 20
seed: 0
devices:
- {id: web}
- {data: 2.0, id: =db}
blotto:
  defender: {cpus: 4}
  attacker: {cpus: 3}
