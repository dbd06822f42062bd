import subprocess
import sys

PLUGIN = """
class Logging:
    log = open("log.txt", "w")
    log.write("kept")

    def next_interval(self, seen, draws):
        return 1
"""


def test_a_file_that_a_plugin_leaves_open_is_written(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    command = [sys.executable, "-m", "aptabm", "run", "missing.yaml", "--plugin", "mine.py"]
    subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert (tmp_path / "log.txt").read_text() == "kept"
