"""What the commands print while they work."""

from types import SimpleNamespace

from aptabm.cli import printing


def test_the_time_to_go_leaves_out_compiling(monkeypatch, capsys):
    clock = iter([0, 100, 101, 120])
    monkeypatch.setattr(printing, "time", SimpleNamespace(monotonic=clock.__next__))
    with printing.progress_bar("Simulating") as show:
        for share in (0.001, 0.026, 0.501):
            show(share)
    assert capsys.readouterr().err == "simulating: 50.1% done, about 0:00:20 to go\n"
