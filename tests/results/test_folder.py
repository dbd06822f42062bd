import errno
import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Barrier

import pytest

from aptabm import InputError, __version__
from aptabm.results import folder as folders
from aptabm.results.folder import (
    amend,
    check_destination,
    default_folder,
    read_summary,
    write_summary,
    writing,
)


def save(folder, digest, force=False, names=("a.csv",), then=lambda: None):
    with writing(folder, digest, force) as staging:
        for name in names:
            (staging / name).write_text(digest)
        write_summary(staging, "run", digest, {"seed": 3})
        then()


def contents(folder):
    return {path.name: path.is_file() and path.read_text() for path in folder.rglob("*")}


def raiser(error):
    def fail():
        raise error

    return fail


@pytest.mark.parametrize(
    ("name", "safe"),
    [
        ("Tiered storage", "tiered-storage"),
        ("../a\\b: c", "a-b-c"),
        ("?", "scenario"),
        ("数据", "数据"),
    ],
)
def test_the_default_folder_has_a_safe_name(name, safe):
    assert default_folder(name, "0123456789abcdef") == Path("results", f"{safe}-0123456789")


def test_the_folder_appears_only_at_the_end(tmp_path):
    out, seen = tmp_path / "deep" / "out", []
    save(out, "one", then=lambda: seen.append(out.exists()))
    assert seen == [False]
    assert read_summary(out) == {
        "format_version": 2,
        "aptabm_version": __version__,
        "kind": "run",
        "digest": "one",
        "seed": 3,
        "files": ["a.csv", "summary.json"],
    }


@pytest.mark.parametrize("earlier", [False, True])
@pytest.mark.parametrize(
    ("error", "raised", "words"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt, None),
        (OSError(errno.ENOSPC, "No space left on device"), InputError, "out: No space left"),
    ],
)
def test_a_failure_changes_nothing(tmp_path, earlier, error, raised, words):
    if earlier:
        save(tmp_path / "out", "one")
    before = contents(tmp_path)
    with pytest.raises(raised, match=words):
        save(tmp_path / "out", "two", force=True, then=raiser(error))
    assert contents(tmp_path) == before


@pytest.mark.parametrize("moves", range(4))
def test_an_interrupted_replacement_is_undone(tmp_path, monkeypatch, moves):
    save(tmp_path, "one")
    before, rename, countdown = contents(tmp_path), Path.rename, iter(range(moves, -99, -1))

    def interrupted(source, target):
        rename(source, target)
        if next(countdown) == 0:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        save(tmp_path, "two", force=True)
    assert contents(tmp_path) == before


def test_only_force_replaces_different_results_and_it_keeps_other_files(tmp_path):
    save(tmp_path, "one")
    (tmp_path / "notes.txt").write_text("mine")
    save(tmp_path, "one")
    with pytest.raises(InputError, match=r"different results.*--force"):
        check_destination(tmp_path, "two")
    save(tmp_path, "two", force=True, names=["b.csv"])
    assert contents(tmp_path).keys() == {"b.csv", "notes.txt", "summary.json"}


@pytest.mark.parametrize("name", ["scenario.yaml", "summary.json", "a.csv"])
def test_a_users_file_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"would overwrite .*{name}"):
        save(tmp_path, "one", force=True)
    assert contents(tmp_path) == {name: "mine"}


def test_unsuitable_places_are_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="holds other files"):
        check_destination(tmp_path, "one")
    with pytest.raises(InputError, match="file is a file"):
        check_destination(tmp_path / "file" / "out", "one")


@pytest.mark.parametrize(("digests", "successes"), [("aaaa", 4), ("abcd", 1)])
def test_runs_at_once_never_mix(tmp_path, digests, successes):
    out, together = tmp_path / "out", Barrier(4)

    def attempt(digest):
        with suppress(InputError):
            save(out, digest, then=lambda: together.wait(10))
            return True
        return False

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(attempt, digests)) == successes
    assert contents(tmp_path).keys() == {"out", "a.csv", "summary.json"}
    assert (out / "a.csv").read_text() == read_summary(out)["digest"]


def test_an_abandoned_lock_is_taken_over(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "_LOCK_SECONDS", 0.02)
    (tmp_path / ".aptabm-lock").mkdir()
    save(tmp_path, "one")
    assert contents(tmp_path).keys() == {"a.csv", "summary.json"}


@pytest.mark.parametrize(
    ("text", "words"),
    [(json.dumps({"format_version": 99}), "Upgrade"), ("{", "damaged"), ("[]", "not written by")],
)
def test_an_unreadable_summary_says_why(tmp_path, text, words):
    (tmp_path / "summary.json").write_text(text)
    with pytest.raises(InputError, match=words):
        read_summary(tmp_path)


@pytest.fixture
def mine(tmp_path):
    """A file outside the results in `out`."""
    save(tmp_path / "out", "one")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/thesis.txt").write_text("mine")
    return tmp_path / "mine/thesis.txt"


def test_no_name_in_a_summary_reaches_outside_the_folder(tmp_path, mine):
    out = tmp_path / "out"
    (out / "sub").symlink_to("../mine")
    (out / "link.txt").symlink_to(mine)
    for change in (lambda: amend(out, {"b.csv": b""}), lambda: save(out, "one")):
        summary = read_summary(out)
        summary["files"] += ["sub", "sub/thesis.txt", "../mine/thesis.txt", str(mine), "link.txt"]
        (out / "summary.json").write_text(json.dumps(summary))
        change()
        assert mine.read_text() == "mine"
        assert (out / "sub").is_symlink() and (out / "link.txt").is_symlink()
        assert set(read_summary(out)["files"]) <= {"a.csv", "b.csv", "summary.json"}


@pytest.mark.parametrize("name", ["a.csv", "summary.json", "report.html"])
@pytest.mark.parametrize("target", ["thesis.txt", "missing.txt"])
def test_a_link_in_the_place_of_a_result_is_refused(tmp_path, mine, name, target):
    (link := tmp_path / "out" / name).unlink(missing_ok=True)
    link.symlink_to(mine.with_name(target))
    with pytest.raises(InputError, match=f"{name} is a link"):
        save(tmp_path / "out", "one", force=True)
    assert contents(mine.parent) == {"thesis.txt": "mine"}


def test_the_folder_itself_may_be_a_link(tmp_path, mine):
    (tmp_path / "link").symlink_to("out")
    save(tmp_path / "link", "two", force=True)
    assert read_summary(tmp_path / "out")["digest"] == "two"
    (tmp_path / "broken").symlink_to("nowhere")
    with pytest.raises(InputError, match="broken link"):
        check_destination(tmp_path / "broken", "one")


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_termination_leaves_nothing_behind(tmp_path, name):
    program = f"""
import signal
from aptabm.results.folder import writing
signal.signal(signal.{name}, signal.SIG_DFL)
with writing("out", "one"):
    signal.raise_signal(signal.{name})
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr, contents(tmp_path)) == (-signal.Signals[name], b"", {})
