"""A printed number beside ours, and the rule that says whether they agree."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

import aptabm


class Measured(NamedTuple):
    """A value, and the half-width of its 95% interval. An exact value has none."""

    value: float
    margin: float = 0.0

    @classmethod
    def of_samples(cls, samples: ArrayLike) -> Measured:
        samples = np.asarray(samples, float)
        stderr = samples.std(ddof=1) / math.sqrt(len(samples))
        return cls(float(samples.mean()), float(stats.t.ppf(0.975, len(samples) - 1) * stderr))

    @classmethod
    def of_metric(cls, result: aptabm.Result, metric: str) -> Measured:
        mean, ci_high = result.metrics.loc[metric, ["mean", "ci_high"]]
        return cls(mean, ci_high - mean)

    def change_from(self, base: Measured) -> Measured:
        """As a share of `base`. The margin is first-order, and takes the two as independent."""
        if base.value == 0:
            return Measured(math.nan)
        ratio = self.value / base.value
        return Measured(ratio - 1, math.hypot(self.margin, ratio * base.margin) / abs(base.value))


class Scale(NamedTuple):
    """How far off a kind of number may be, and how it is written."""

    absolute: float
    relative: float
    pattern: str


LEVEL = Scale(0.01, 0.0, "z.3f")  # α, and the protection level
RATE = Scale(0.01, 0.0, "z.1%")
UTILITY = Scale(0.02, 0.0, "z.3f")
CHANGE = Scale(0.0, 0.2, "+z.1%")

_ROUNDING = 1e-9


class Verdict(StrEnum):
    YES = "yes"
    CLOSE = "too close to call"
    NO = "**no**"


@dataclass(frozen=True)
class Claim:
    statement: str
    scale: Scale
    printed: float
    ours: Measured
    reason: str = ""  # why the two may differ; shown only where they do

    @property
    def tolerance(self) -> float:
        return self.scale.absolute + self.scale.relative * abs(self.printed)

    @property
    def verdict(self) -> Verdict:
        """Decided only if our whole interval lies on one side of the tolerance."""
        excess = abs(self.ours.value - self.printed) - self.tolerance - _ROUNDING
        if excess + self.ours.margin <= 0:
            return Verdict.YES
        return Verdict.CLOSE if excess - self.ours.margin <= 0 else Verdict.NO

    @property
    def explanation(self) -> str:
        return self.reason if self.verdict is Verdict.NO else ""

    @property
    def printed_text(self) -> str:
        if not self.scale.pattern.endswith("%"):
            return f"{self.printed:g}"
        return f"{100 * self.printed:{'+' if self.scale is CHANGE else ''}g}%"

    @property
    def ours_text(self) -> str:
        value, margin = self.ours
        if math.isnan(value):
            return "undefined, as the base is 0"
        spread = format(margin, self.scale.pattern.lstrip("+"))
        shows = spread.strip("0.%")
        return format(value, self.scale.pattern) + (f" ± {spread}" if shows else "")

    def record(self) -> dict[str, Any]:
        return {
            "claim": self.statement,
            "printed": self.printed,
            "ours": self.ours.value,
            "margin": round(self.ours.margin, 9),
            "tolerance": self.tolerance,
            "holds": self.verdict.strip("*"),
            "reason": self.explanation,
        }
