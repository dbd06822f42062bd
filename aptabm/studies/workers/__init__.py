"""Where tasks run: here, on threads, in other processes or on a Dask cluster."""

from aptabm.studies.workers.cluster import dask_cluster
from aptabm.studies.workers.local import TO_START_PROCESSES, processes, threads, worker_count
from aptabm.studies.workers.pool import PER_REMOTE_TASK, Workers

__all__ = [
    "PER_REMOTE_TASK",
    "TO_START_PROCESSES",
    "Workers",
    "dask_cluster",
    "processes",
    "threads",
    "worker_count",
]
