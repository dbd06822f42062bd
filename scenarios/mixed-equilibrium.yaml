# A game with no pure equilibrium. Daily scans invite an attack, attacks call for scans twice a
# day, those deter the attacker, and with no attacks daily scans are enough again. So both sides
# randomise. `aptabm solve mixed-equilibrium` gives the chances.
name: Mixed equilibrium
horizon: 365d

defender: {strategy: equilibrium, grid: 2}                # scans after half a day or a day
attacker: {strategy: equilibrium, grid: 1, alpha: 0.8}    # attacks at once or not at all

devices:
  - id: storage
    max_interval: 1d
    attack_duration: {levels: [0.1, 0.7, 0.2]}    # instant, half a day, a day
    attack_cost: 0.3
    interval_gain: 0.5
