"""`cairn fleet`, on local processes and on a Dask cluster on loopback."""

import json
import os
import signal
import subprocess
import sys
import time
import unittest
from contextlib import contextmanager

from program import CAIRN, ProgramTest, cairn, figures, module_folder, rows, simulate

QUICK = ("--set", "semantics=off")


def setUpModule():
    global TOWN
    TOWN = simulate(module_folder() / "town", 1.3)


@contextmanager
def started(*words):
    """In a process group of its own, which ends with it."""
    with subprocess.Popen(words, stderr=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def wait_until(is_so):
    deadline = time.monotonic() + 120
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def on_a_cluster_that_loses_a_worker(folder, out, *words):
    """Returns the exit status."""
    file = folder / "scheduler.json"
    dask = [sys.executable, "-m"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0",
             "--scheduler-file", file]
    worker = [*dask, "distributed.cli.dask_worker", *local, "--no-nanny", "--nthreads", "1",
              "--local-directory", folder]
    with (started(*dask, "distributed.cli.dask_scheduler", *local, "--port", "0"),
          started(*worker) as doomed, started(*worker)):
        wait_until(lambda: file.exists() and file.read_text().strip().endswith("}"))
        with started(CAIRN, "fleet", *map(str, words), "--out", out,
                     "--scheduler", json.loads(file.read_text())["address"]) as fleet:
            wait_until(lambda: len(list(out.glob("work/partial-*"))) == 2)
            os.killpg(doomed.pid, signal.SIGKILL)
            return fleet.wait(600)


class Fleet(ProgramTest):
    def assert_is_the_town(self):
        self.assertLess(figures("eval", "trajectory", TOWN, self.out / "poses_kitti.txt")["ate_m"],
                        0.15)
        loops = figures("eval", "loops", TOWN, self.out / "loops.csv")
        self.assertEqual((loops["false"], loops["stretches_closed"]), (0, 1))
        self.assertEqual([int(row["scan"]) for row in rows(self.out / "status.csv")],
                         list(range(self.summary()["scans"])))

    def test_a_bad_recording_is_named_and_nothing_is_done_twice(self):
        (self.folder / "bad.bag").write_bytes(b"#ROSBAG V2.0\n")
        words = ("fleet", TOWN, self.folder / "bad.bag", "--out", self.out, "--parts", 5,
                 "--overlap", 4, *QUICK)
        self.assertRegex(cairn(*words, status=2).stderr, r"bad\.bag is left out")
        self.assert_is_the_town()
        self.assertEqual((self.summary()["maps"], len(self.summary()["left_out"])), (5, 1))
        made = {path: path.stat().st_mtime_ns for path in self.out.glob("work/*/map.cairn")}
        self.assertEqual(len(made), 7)
        self.assertIn("5 of 5 were done before", cairn(*words, status=2).stderr)
        self.assertEqual({path: path.stat().st_mtime_ns for path in made}, made)

    def test_a_cluster_survives_a_workers_death(self):
        self.assertEqual(on_a_cluster_that_loses_a_worker(
            self.folder, self.out, TOWN, "--parts", 5, "--overlap", 4, *QUICK), 0)
        self.assert_is_the_town()
        self.assertEqual(list(self.out.glob("work/partial-*")), [])

    def test_another_commands_results_are_kept(self):
        cairn("run", TOWN, "--out", self.out, "--scans", ":3")
        self.refuses("holds other results", "fleet", TOWN, "--out", self.out)


if __name__ == "__main__":
    unittest.main()
