# Each day a defender splits 100 CPUs over six stores, and an attacker splits 60. Whoever puts
# more on a store holds it for the day. Any fixed plan can be picked apart, so both sides
# draw their splits from an equilibrium. `aptabm solve blotto` shows it.
name: Blotto contest
horizon: 60d
replications: 50

devices:
  - {id: orders, data: 5 TB}
  - {id: billing, data: 4 TB}
  - {id: mail, data: 3 TB}
  - {id: archive, data: 2 TB, count: 3}

blotto:
  mode: contest
  round: 1d
  defender: {cpus: 100, strategy: equilibrium}
  attacker: {cpus: 60, strategy: equilibrium}
