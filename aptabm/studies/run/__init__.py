"""`run`: one scenario, and `Simulation`: one live replication of it."""
