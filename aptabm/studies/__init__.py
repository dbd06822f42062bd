"""The questions a user can ask, and the objects that answer them."""
