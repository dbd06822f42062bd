"""How a scenario is written: its keys, their values, and changes to them."""
