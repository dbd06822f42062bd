"""Chances, partial means and expectations, for a column of distributions at once."""
