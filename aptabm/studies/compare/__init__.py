"""`compare`: scenarios against the first, or a tournament of strategies."""
