"""The fleet and the network in Cimba. Each function returns a run that gives the share held.

The wait and the attack are one hold, and nothing but the time held is recorded, so Cimba has
fewer events to handle than aptabm.
"""

from collections.abc import Callable
from itertools import accumulate

import cimba as cb
import numpy as np

from analysis.benchmarks.workloads import HOP_RATE, Workload


class Device(cb.Model):
    interval: cb.Param[float] = 1.0
    wait: cb.Param[float] = 0.0
    duration: cb.Param[float] = 1.0
    held: cb.Output[float] = 0.0

    @cb.process
    def live(self):
        self.held = 0.0
        while True:
            breach = self.wait + cb.random.exponential(self.duration)
            if breach < self.interval:
                cb.hold(breach)
                cb.hold(self.interval - breach)
                self.held += self.interval - breach
            else:
                cb.hold(self.interval)


class Fleet(cb.Model):
    devices: list[Device]


def fleet(work: Workload, horizon: float) -> Callable[[], float]:
    """All devices in one trial, on one event queue."""
    model = Fleet()
    model.devices = [_device(*each) for each in zip(*work[:3], strict=True)]
    experiment = cb.Experiment(model, window=cb.Window(duration=horizon))

    def run() -> float:
        results = experiment.run(workers=1)
        return np.mean([np.mean(results[each].held.values) for each in model.devices]) / horizon

    return run


def lone_devices(work: Workload, horizon: float) -> Callable[[], float]:
    """Each device alone in a trial, which only an unlinked fleet allows."""
    model = _device(*cb.sweeps(*work[:3]))
    experiment = cb.Experiment(model, window=cb.Window(duration=horizon), seeding="independent")
    return lambda: np.mean(experiment.run(workers=1)[model].held.values) / horizon


def network(work: Workload, horizon: float) -> Callable[[], float]:
    count = len(work.intervals)
    links = [list(work.graph[node]) for node in range(count)]

    class Network(cb.Model):
        intervals: cb.Array[float] = cb.Array(work.intervals)
        waits: cb.Array[float] = cb.Array(work.waits)
        durations: cb.Array[float] = cb.Array(work.durations)
        bounds: cb.Array[int] = cb.Array([0, *accumulate(map(len, links))])
        neighbours: cb.Array[int] = cb.Array([node for each in links for node in each])
        held_since: cb.Array[float] = cb.Array([-1.0] * count)
        started: cb.Array[int] = cb.Array(2)
        held: cb.Output[float] = 0.0

        @cb.process(copies=count)
        def live(self):
            node = self.started[0]
            self.started[0] += 1
            self.held = 0.0
            interval = self.intervals[node] * cb.random.uniform()
            while True:
                breach = self.waits[node] + cb.random.exponential(self.durations[node])
                if breach < interval:
                    cb.hold(breach)
                    if self.held_since[node] < 0:
                        self.held_since[node] = cb.now()
                    interval -= breach
                cb.hold(interval)
                if self.held_since[node] >= 0:
                    self.held += cb.now() - self.held_since[node]
                    self.held_since[node] = -1.0
                interval = self.intervals[node]

        # Devices are held most of the time, so firing regardless costs less than sleeping.
        @cb.process(copies=count)
        def spread(self):
            node = self.started[1]
            self.started[1] += 1
            first, degree = self.bounds[node], self.bounds[node + 1] - self.bounds[node]
            gap = 1 / (HOP_RATE * degree)
            while True:
                cb.hold(cb.random.exponential(gap))
                if self.held_since[node] >= 0:
                    target = self.neighbours[first + int(degree * cb.random.uniform())]
                    if self.held_since[target] < 0:
                        self.held_since[target] = cb.now()

    model = Network()
    experiment = cb.Experiment(model, window=cb.Window(duration=horizon))
    return lambda: np.mean(experiment.run(workers=1)[model].held.values) / horizon / count


def _device(interval: float, wait: float, duration: float) -> Device:
    device = Device()
    device.interval, device.wait, device.duration = interval, wait, duration
    return device
