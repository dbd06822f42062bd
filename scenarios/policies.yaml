# A hundred linked nodes, two scanners that work nights, and one responder in office hours.
# What would help most: another scanner, another responder, isolation or tracing?
# A breach that has been found goes on spreading while it waits for the responder, so isolating it
# beats the rest by far, and a third scanner makes no clear difference. Try
#   aptabm run policies --set responders.isolate=true
name: Policies
start: "2027-01-04"
horizon: 26w
replications: 400

devices:
  - {id: gateway, type: gateway, count: 4}
  - {id: node, count: 96}
network: {generator: barabasi_albert, m: 2, hop_rate: 2/month}
entry: {type: gateway}

defaults:
  scan_interval: 3d
  scan_duration: {uniform: {low: 20m, high: 40m}}
  detection: 0.8
  restore_downtime: {lognormal: {p5: 2h, p95: 1d}}
types:
  gateway:
    attack_wait: {exponential: {mean: 2mo}}
    attack_duration: {lognormal: {median: 2d, sigma: 1}}

scanners: {count: 2, hours: 20:00-06:00}
responders: {count: 1, hours: Mon-Fri 08:00-18:00}
