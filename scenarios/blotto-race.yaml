# CPUs set the pace of scans and attacks. The times below are those with one CPU: four CPUs scan
# four times as often, and none stops the scans. The defender follows the data and the attacker
# spreads evenly. `aptabm solve blotto-race` shows that the attacker could do better.
name: Blotto race
horizon: 60d
replications: 50

types:
  database:   # large, so a scan takes long, but hard to break into
    data: 4 TB
    scan_interval: 8d
    attack_duration: {exponential: {mean: 6d}}
  cache:
    data: 1 TB
    scan_interval: 3d
    attack_duration: {exponential: {mean: 2d}}

devices:
  - {id: orders, type: database}
  - {id: billing, type: database}
  - {id: cache, type: cache, count: 4}

blotto:
  mode: race
  round: 1w
  defender: {cpus: 24, strategy: proportional}
  attacker: {cpus: 12, strategy: fixed}
