"""Keeps linear algebra on one thread."""

from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For many small products, whose threads would mostly wait for each other on a busy machine."""
    with threadpool_limits(1, "blas"):
        yield
