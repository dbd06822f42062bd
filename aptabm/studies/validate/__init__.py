"""`validate`: simulation against closed forms."""
