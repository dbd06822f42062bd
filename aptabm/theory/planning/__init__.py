"""The rates of scans that expose the least data on a budget."""
