"""`plan`: scan intervals for a budget."""
