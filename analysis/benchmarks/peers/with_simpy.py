"""The fleet in plain SimPy: a defender and an attacker per device, with interrupts."""

import random

import simpy

from analysis.benchmarks.workloads import Workload


class Device:
    def __init__(self, env: simpy.Environment, rng: random.Random, *times: float) -> None:
        self.env, self.rng = env, rng
        self.interval, self.wait, self.duration = times
        self.held, self.held_since = 0.0, None
        self.attacker = env.process(self.attack())
        env.process(self.defend())

    def defend(self):
        while True:
            yield self.env.timeout(self.interval)
            if self.held_since is not None:
                self.held += self.env.now - self.held_since
                self.held_since = None
            self.attacker.interrupt()

    def attack(self):
        forever = self.env.event
        while True:
            try:
                yield self.env.timeout(self.wait)
                yield self.env.timeout(self.rng.expovariate(1 / self.duration))
                self.held_since = self.env.now
                yield forever()
            except simpy.Interrupt:
                pass


def fleet(work: Workload, horizon: float) -> float:
    """The share of time held."""
    env, rng = simpy.Environment(), random.Random(0)
    devices = [Device(env, rng, *times) for times in zip(*work[:3], strict=True)]
    env.run(horizon)
    return sum(device.held for device in devices) / len(devices) / horizon
