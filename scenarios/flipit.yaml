# Classic FlipIt: a move takes the resource at once, and neither player sees the other's moves.
# Each device is its own game. The defender moves once a day and the attacker every two days,
# on average. Against a blind opponent regular moves pay: the attacker holds
#   1/4 of the time when both are periodic,
#   1/3 when both are exponential, and
#   about 0.21 when only the defender is periodic, but 0.43 when only the attacker is.
name: Classic FlipIt
horizon: 60d
warmup: 10d
replications: 500    # with periodic players, a run's share hangs on its random phases

attacker: {sees: nothing}

defaults:
  attack_duration: 0
  scan_price: 0.1    # the cost of a move, in days of control
  launch_price: 0.3

devices:
  - id: both-periodic
    scan_interval: 1d
    attack_wait: 2d
  - id: both-exponential
    scan_interval: {exponential: {mean: 1d}}
    attack_wait: {exponential: {mean: 2d}}
  - id: periodic-defender
    scan_interval: 1d
    attack_wait: {exponential: {mean: 2d}}
  - id: periodic-attacker
    scan_interval: {exponential: {mean: 1d}}
    attack_wait: 2d
