# Case 1 of Xiao et al. (2017): a defender learns how often to scan, against an attacker who
# weighs chances subjectively and strikes only when the last interval made it worthwhile.
# No defender can average a utility above 1.3 here. `adaptive` passes 1.28 by the end, while
# the paper's Q-learning stays below 1.2:
#   aptabm compare learning-defender --defenders adaptive,q_learning --metric defender_utility
name: Learning defender
horizon: 3000
replications: 20

devices: [storage]

defaults:
  attack_duration: {levels: [1/6, 1/6, 1/6, 1/6, 1/6, 1/6]}    # 0, 0.2, ... 1, equally likely
  attack_cost: 0.4      # C
  interval_gain: 0.6    # G
  max_interval: 1

defender: {strategy: adaptive}
attacker: {strategy: subjective, alpha: 0.8}
