"""What the user describes, checked and frozen."""
