"""The engine that runs the rules as machine code, on tables of devices."""
