# Eight storage nodes in three tiers. The more a node holds, the more often it is scanned,
# and the attacker comes back after every scan. Who holds what, and for how long?
name: Quickstart
horizon: 14d
replications: 200

types:
  database:   # hardened, so attacks are slow
    data: 4 TB
    scan_interval: 1d
    attack_duration: {lognormal: {median: 24h, sigma: 0.7}}
  cache:      # exposed, so attacks are quick
    data: 200 GB
    scan_interval: 2d
    attack_wait: 8h
    attack_duration: {exponential: {mean: 20h}}
  archive:    # a scan is slow, and takes the node offline
    data: 1 TB
    scan_interval: 3d
    scan_downtime: 12h
    attack_wait: 1d
    attack_duration: {gamma: {shape: 2, scale: 1d}}

devices:
  - {id: orders, type: database}
  - {id: billing, type: database}
  - {id: cache, type: cache, count: 4}
  - {id: archive, type: archive, count: 2}

network:      # without a hop_rate, links only shape the pictures
  edges:
    - [orders, billing]
    - [orders, cache-1]
    - [orders, cache-2]
    - [billing, cache-3]
    - [billing, cache-4]
    - [orders, archive-1]
    - [billing, archive-2]
