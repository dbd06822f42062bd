"""The timing game of Xiao et al. (2017), and FlipIt: payoffs, best replies and equilibria."""
