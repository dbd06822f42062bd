"""`sensitivity`: how uncertain inputs carry into the answer."""
