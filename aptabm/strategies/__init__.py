"""How the players decide, one small module per strategy."""
