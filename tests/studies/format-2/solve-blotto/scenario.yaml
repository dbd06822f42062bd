name: Format 2
time_unit: 1d
seed: 0
devices:
- {id: web}
- {data: 2.0, id: =db}
blotto:
  defender: {cpus: 4}
  attacker: {cpus: 3}
