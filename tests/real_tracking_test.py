"""Off the street, and on damaged recordings: Cairn is accurate, or says that it is not sure."""

import json
import shutil
import subprocess
import sys
import unittest

import numpy as np
from program import ProgramTest, cairn, figures, rows
from real import DATA, SHARED, score, unpack

SETS = ["kitti00-sparse", "kitti00-dense", "nclt-sparse", "avia-shaken", "avia-courtyard",
        "e1r-rooms", "orchard"]
# KITTI's reference is itself wrong about scan 1228 of the sparse set.
MOST_SCANS = 1200


def setUpModule():
    unpack(*SETS, "kitti08-start", "aiding")


class Accuracy(ProgramTest):
    def ate(self, folder, *flags):
        cairn("run", folder, "--out", self.out, "--overwrite", *flags)
        found = figures("eval", "trajectory", folder, self.out / "poses_kitti.txt")["ate_m"]
        print(folder.name, *flags, found, json.dumps(self.summary().get("imu")), file=sys.stderr)
        return found

    def shaken(self, *flags):
        source, folder = DATA / "kitti08-start", self.folder / "shaken"
        shutil.rmtree(folder, ignore_errors=True)
        subprocess.run([sys.executable, "-B", SHARED / "shake.py", source,
                        DATA / "aiding/kitti08-start/scene_poses.txt", folder, *flags], check=True)
        return self.ate(folder)

    def test_hand_held_with_an_imu(self):
        self.assertLess(self.ate(DATA / "avia-shaken"), 0.05)
        self.assertLess(self.ate(DATA / "avia-courtyard"), 0.035)
        self.assertGreaterEqual(self.summary()["tracking"], 0.98 * self.summary()["scans"])

    def test_shaken_late_and_blind(self):
        self.assertLess(self.shaken(), 0.015)
        self.assertEqual(self.summary()["elevation_correction_deg"], 0)
        self.assertLess(self.shaken("--seed", "1"), 0.015)  # Its first steps leave that in doubt.
        self.assertLess(self.shaken("--view", "cone"), 0.025)
        self.assertLess(self.shaken("--view", "cone", "--blind", "2"), 0.1)
        self.assertLess(self.shaken("--view", "cone", "--lag", "0.03"), 0.05)
        self.assertAlmostEqual(self.summary()["imu"]["delay_s"], 0.03, delta=0.005)

    def test_the_rows_of_an_orchard_stay_apart(self):
        self.assertLess(self.ate(DATA / "orchard"), 1)
        self.assertLess(abs(self.summary()["elevation_correction_deg"]), 0.05)


class Damaged(ProgramTest):
    def run_on(self, name, scans, with_imu, facing=None):
        """Gives the states, and a function for the error of the motion between two scans."""
        source, folder = DATA / name, self.folder / "damaged"
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "velodyne").mkdir(parents=True)
        for path in np.array(sorted(source.glob("velodyne/*.bin")))[scans]:
            points = np.fromfile(path, "<f4").reshape(-1, 4)
            if facing is not None:
                points = points[np.cos(np.arctan2(points[:, 1], points[:, 0]) - facing) > 0.5]
            points.tofile(folder / "velodyne" / path.name)
        np.savetxt(folder / "times.txt", np.loadtxt(source / "times.txt")[scans], "%.6f")
        for file in "imu.csv", "lidar_from_imu.txt":
            if with_imu and (source / file).exists():
                shutil.copy(source / file, folder)
        cairn("run", folder, "--out", self.out, "--overwrite", "--no-loops")
        truth = score.lidar_poses(source)[scans]
        found = score.read_poses(self.out / "poses_kitti.txt")

        def error(a, b):
            off = np.linalg.inv(truth[b]) @ truth[a] @ np.linalg.inv(found[a]) @ found[b]
            return np.linalg.norm(off[:3, 3]), score.degrees(off)

        states = [row["state"] for row in rows(self.out / "status.csv")]
        for i in range(1, len(states)):
            if states[i - 1] == states[i] == "tracking":
                metres, degrees = error(i - 1, i)
                self.assertTrue(metres < 1 and degrees < 15, (scans[i], metres, degrees))
        return states, error

    def sweep(self, check, draws, names=SETS):
        for name in names:
            times = np.loadtxt(DATA / name / "times.txt")[:MOST_SCANS]
            for seed in range(draws):
                with self.subTest(name, seed=seed):
                    check(name, times, np.random.default_rng([seed, len(name)]), seed % 2 == 1)

    def test_cropped_to_a_third(self):
        def check(name, times, random, is_odd):
            first = random.integers(len(times) - 100)
            is_spinning = not name.startswith(("avia", "e1r"))
            facing = random.uniform(-np.pi, np.pi) if is_odd and is_spinning else 0
            states, _ = self.run_on(name, np.arange(first, first + 100), is_odd, facing)
            self.assertIn("tracking", states)

        self.sweep(check, 2)

    def test_thinned_to_every_fifth_scan(self):
        def check(name, times, random, is_odd):
            first = random.integers(max(len(times) - 300, 5))
            self.run_on(name, np.arange(first, len(times), 5)[:60], is_odd)

        self.sweep(check, 2)

    def test_thinned_and_shaken_with_an_imu(self):
        for first in range(5):
            states, _ = self.run_on("avia-shaken", np.arange(first, 241, 5), True)
            self.assertEqual(self.summary()["imu"]["gyroscope_scale"], 1)
            self.assertGreater(states.count("tracking"), 10)

    def check_gap(self, name, times, random, is_odd):
        after = []
        while len(after) < 8:
            gap_s, last = 2 * 15 ** random.random(), random.integers(25, len(times))
            after = np.flatnonzero(times > times[last] + gap_s)[:8]
        states, error = self.run_on(name, np.r_[last - 24:last + 1, after], is_odd)
        self.assertTrue("lost" in states[25:] or error(24, 32)[0] < 1.5, (last, gap_s))

    def test_with_gaps(self):
        self.sweep(self.check_gap, 4)

    def test_a_gap_along_a_row_of_trees_is_not_taken_for_a_stop(self):
        self.sweep(self.check_gap, 30, ["orchard"])


if __name__ == "__main__":
    unittest.main()
