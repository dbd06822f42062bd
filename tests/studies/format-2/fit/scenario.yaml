name: the frame days
time_unit: 1d
horizon: 1.0
seed: 0
defaults:
  attack_duration:
    weibull: {shape: 1.5716429464551236, scale: 1.350826993908746}
devices:
- {count: 1}
