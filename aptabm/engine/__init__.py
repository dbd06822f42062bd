"""The two ways to wait for the next event: SimPy processes and a compiled loop."""
