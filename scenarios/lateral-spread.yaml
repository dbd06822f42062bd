# Only the gateway can be attacked from outside. Everything else falls to hops along the links,
# yet the storage behind it is held for over a third of the time.
# The nodes are scanned on different days, so a cleaned one is soon retaken from its neighbours.
# Try scanning all nodes at one instant, which leaves the attacker nowhere to hide:
#   aptabm run lateral-spread --set defender.phase=zero
# The same number of scans then cuts the data at risk to about a tenth of that.
name: Lateral spread
horizon: 16w
replications: 200

defaults:
  scan_interval: 1w
  attack_wait: never
  attack_duration: {exponential: {mean: 10d}}

devices:
  - {id: gateway, data: 10 GB, attack_wait: 0}
  - {id: app, count: 3, data: 100 GB}
  - {id: store, count: 4, data: 2 TB}

network:
  hop_rate: 0.2    # per link and day
  edges:
    - [gateway, app-1]
    - [gateway, app-2]
    - [app-1, app-2]
    - [app-1, app-3]
    - [app-2, app-3]
    - [app-1, store-1]
    - [app-2, store-2]
    - [app-3, store-3]
    - [store-1, store-2]
    - [store-2, store-3]
    - [store-3, store-4]
    - [store-4, store-1]
