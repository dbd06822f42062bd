# An invented company: 231 nodes on three sites, with replicated databases and erasure-coded pools.
# What is the chance that it loses its ledger this year? The tutorial works through it.
# The attack's three numbers come from ledger-incidents.csv, which is invented too.
name: Ledger
horizon: 1y
replications: 1000

devices:
  - file: ledger-nodes.csv
    columns: {id: Hostname, type: Role, data: Used (TB)}
network: {file: ledger-links.csv, hop_rate: 0.043}    # per link and day

entry: {where: {Role: [gateway, jump]}}
assets:
  - {id: ledger, where: {Holds: ledger}, needs: all}        # three replicas
  - {id: statements, where: {Holds: statements}, needs: 3}  # a 4+2 code survives the loss of two

defaults:
  attack_wait: {exponential: {mean: 11mo}}
  attack_duration: {lognormal: {median: 2d, sigma: 1.14}}
  scan_interval: 1w
  detection: 0.6
  early_detection: 0.1
  breach_cost: {pert: {low: 500, mode: 2000, high: 10000}}
types:
  gateway: {scan_interval: 1d}
  jump: {scan_interval: 1d}
  database: {breach_cost: {lognormal: {p5: 5000, p95: 100000}}}
