import gc
import os
import sys

import pytest

# The tests already run in parallel, and their matrices are small.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "agg")
gc.set_threshold(100_000)


@pytest.fixture(autouse=True)
def _short_collections():
    """Set aside what earlier tests keep, or each collection would walk every compiled kernel."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs `aptabm` in an empty folder, and returns its exit code, output and errors."""
    from aptabm.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(gc, "set_threshold", lambda *_: None)

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["aptabm", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, *capsys.readouterr()

    return command
