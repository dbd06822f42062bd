"""Ways to split CPUs in a Blotto round. Each has one decision method, `allocate(seen, draws)`."""

from aptabm.strategies.allocation.prepare import Allocators, prepare_allocators

__all__ = ["Allocators", "prepare_allocators"]
