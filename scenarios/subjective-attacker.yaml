# Figure 2 of Xiao et al. A break-in is instant 46% of the time and otherwise takes half a day or
# a day. An objective attacker expects to hold 71% of each day, which is worth the cost of 0.62.
# One who distorts those chances enough (alpha below 0.426) stays away. To see the jump:
#   aptabm sweep subjective-attacker --vary attacker.alpha=0.2:1:17
name: Subjective attacker
horizon: 365d

attacker: {strategy: subjective, alpha: 0.8}

devices:
  - id: storage
    scan_interval: 1d
    attack_duration: {levels: [0.46, 0.5, 0.04]}
    attack_cost: 0.62
    interval_gain: 0.6
