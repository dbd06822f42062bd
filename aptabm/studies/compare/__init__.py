"""`compare`: a tournament of strategies."""
