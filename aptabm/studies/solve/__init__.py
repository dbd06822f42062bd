"""`solve`: the equilibria of the games."""
