# Min et al.'s repeated game, against the worst attacker there is: one that knows the defender's
# chances in every round. The game is worth 0.98, and `hedge` learns its way close to that.
# To see the paper's learner instead: --set blotto.defender.strategy=phc
name: Blotto learner
horizon: 350
warmup: 200      # the metrics cover rounds 201 to 350
replications: 20

devices: 10

blotto:
  defender: {cpus: 1000, strategy: hedge}
  attacker: {cpus: 100, strategy: best_response}
