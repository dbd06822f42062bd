"""Tests the closed forms of assets, on the devices that they and their links take in."""

from collections.abc import Iterable

import numpy as np

from aptabm.rules.assets import TICKS_HELD
from aptabm.rules.outcome import Outcome
from aptabm.studies.validate.judging import Measured
from aptabm.studies.validate.trials import Trial
from aptabm.theory.predict import Prediction


def measure_assets(prediction: Prediction, trial: Trial, outcomes: Iterable[Outcome]) -> Measured:
    excerpt = trial.scenario
    span = excerpt.ticks(excerpt.horizon) - excerpt.ticks(excerpt.warmup)
    kept = [each.assets[:, :, TICKS_HELD] for each in outcomes if each.assets is not None]
    shares = np.concatenate(kept) / span
    ids = np.array([asset.id for asset in excerpt.assets], object)
    return Measured(
        "time_held",
        len(prediction.gaps) + np.arange(len(ids)),
        ids,
        np.array([prediction.fleet[f"{name}.time_held"] for name in ids]),
        shares.mean(axis=0),
        shares.std(axis=0, ddof=1) / np.sqrt(len(shares)),
        trial.edge,
        len(shares),
    )
