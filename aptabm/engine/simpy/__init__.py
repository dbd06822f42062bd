"""The engine that runs the rules as SimPy processes of Mesa agents."""
