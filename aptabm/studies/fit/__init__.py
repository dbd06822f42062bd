"""`fit`: a distribution for the durations in a log."""
