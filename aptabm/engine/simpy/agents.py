"""The game, as its agents play it. Each `until` awaits a deadline that the rules may move."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import simpy

from aptabm.engine.simpy.bases import DeviceAgent, PlayerAgent
from aptabm.rules.events import BREACH, DUE, HOP, LAUNCH, RESPOND, RETURN, SCAN, START

Process = Generator[simpy.Event, Any, None]


class StorageDevice(DeviceAgent):
    """Holds data. It is safe, under attack, held by the attacker, or offline.

    Subclass it to give devices behaviour of your own, and name it as a model's `device_class`.
    """

    def run(self) -> Process:
        while True:
            yield self.until(BREACH, RETURN)
            if self.is_offline:
                self.come_back()  # from the downtime of a scan or a restore
            else:
                self.fall()  # an attack has lasted its duration z, and no scan stopped it

    def on_breach(self) -> None:
        """Called when the attacker has taken the device, by whatever means."""

    def on_scan(self) -> None:
        """Called after each scan. `caught` says what it found."""


class Defender(PlayerAgent):
    """Scans. Its `strategy` chooses each interval, and its `allocator` splits its CPUs."""

    side = "defender"

    def watch(self, device: StorageDevice) -> Process:
        while True:
            yield device.until(SCAN)  # the interval x, which a request may cut short
            device.scan()  # may free the device or stop an attack; then the next x is chosen

    def operate(self, device: StorageDevice) -> Process:
        """Where scans take time or need a scanner, this comes before each verdict of `watch`."""
        while True:
            yield device.until(DUE)
            device.proceed()  # joins the queue for a scanner, if there are any
            yield device.until(START)  # a scanner is free, and within its hours
            device.proceed()  # keeps it for `scan_duration`

    def respond(self, device: StorageDevice) -> Process:
        """With responders, a scan that finds a breach only opens a case."""
        while True:
            yield device.until(RESPOND)  # a responder is free, and within its hours
            device.proceed()  # frees the device, and keeps it offline for `restore_downtime`


class Attacker(PlayerAgent):
    """Attacks. Its `strategy` chooses each wait, and its `allocator` splits its CPUs."""

    side = "attacker"

    def campaign(self, device: StorageDevice) -> Process:
        while True:
            yield device.until(LAUNCH)  # the wait y, which a scan may restart
            device.launch()  # always costs, but starts an attack only on a safe device

    def spread(self, device: StorageDevice) -> Process:
        while True:
            yield device.until(HOP)  # comes only while it holds the device
            device.hop()  # takes the neighbour at the end of one link
