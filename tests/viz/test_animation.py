from pathlib import Path

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image, ImageSequence

import aptabm
from aptabm.errors import InputError
from aptabm.viz import palette


@pytest.fixture(scope="module")
def result():
    """One device falls on day 3 and the other on day 5. The scans of day 9 free both."""
    scenario = aptabm.Scenario(
        name="$x^ <b>",
        horizon="10d",
        replications=1,
        defaults={"scan_interval": "9d", "attack_wait": "never", "attack_duration": "never"},
        devices=["a", "b"],
        script=[{"at": at, "devices": id, "do": "breach"} for at, id in [(3, "a"), (5, "b")]],
    )
    return aptabm.run(scenario)


def discs_held(path):
    red = np.rint(255 * np.array(to_rgb(palette.HELD)))
    with Image.open(path) as image:
        frames = [np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(image)]
    areas = np.array([(abs(frame - red).max(axis=2) < 20).sum() for frame in frames])
    return np.rint(2 * (areas - areas.min()) / np.ptp(areas)).tolist()  # the key has some too


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp"])
def test_frames_follow_the_timeline(result, tmp_path, suffix):
    path = result.animate(str(tmp_path / f"spread{suffix}"), seconds=0.6)
    assert discs_held(path) == [0, 0, 1, 2, 2, 0]


def test_a_stretch_of_time(result, tmp_path):
    path = result.animate(tmp_path / "spread.gif", start="2d", end="6d", seconds=0.3)
    assert discs_held(path) == [0, 1, 2]


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("spread.txt", {}, r"must end in \.gif"),
        ("spread.gif", {"seconds": 1e9}, "seconds must be from"),
        ("spread.gif", {"end": "1y"}, "outside the run"),
    ],
)
def test_bad_options_write_nothing(result, tmp_path, name, options, cause):
    with pytest.raises(InputError, match=cause):
        result.animate(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_the_readme_has_a_light_animation():
    path = Path(__file__).parents[2] / "docs" / "images" / "spread.gif"
    with Image.open(path) as image:
        assert image.n_frames > 10
    assert path.stat().st_size < 500_000
