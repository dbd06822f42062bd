"""Long-run behaviour of devices whose players keep drawing from the same distributions."""
