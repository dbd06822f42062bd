import gc
import os
import sys

import pytest

# The tests already run in parallel, and their matrices are small.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "agg")
gc.set_threshold(100_000)  # each full collection walks every compiled kernel


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs `aptabm` in an empty folder, and returns its exit code, output and errors."""
    from aptabm.cli import main

    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["aptabm", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, *capsys.readouterr()

    return command
