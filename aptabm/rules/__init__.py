"""A device's state and what each event does to it, written once for both engines."""
