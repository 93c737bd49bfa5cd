"""Accuracy on the real recordings, by the independent scorer that lies beside them."""

import json
import subprocess
import sys
import unittest

import numpy as np
from program import CAIRN, ProgramTest, cairn, figures, needs, rows
from real import DATA, SHARED, unpack


def setUpModule():
    unpack("aiding", "bags", "desk-images", "kitti00-dense", "kitti00-sparse", "kitti08-start",
           "nclt-sparse", "semantickitti")


def poses_in(path):
    parts = np.loadtxt(path).reshape(-1, 3, 4)
    return np.concatenate([parts, np.tile([0, 0, 0, 1], (len(parts), 1, 1))], axis=1)


def steps(path):
    poses = poses_in(path)
    return np.linalg.inv(poses[:-1]) @ poses[1:]


class RealData(ProgramTest):
    def score(self, what, sequence, result):
        """The scorer's figures, which `cairn eval` must agree with."""
        words = [what, DATA / sequence, result]
        scored = json.loads(subprocess.check_output([sys.executable, SHARED / "score.py", *words]))
        own = figures("eval", *words)
        self.assertEqual(own.keys(), scored.keys())
        for key in scored:
            self.assertAlmostEqual(own[key], scored[key], delta=3e-4, msg=key)
        print(sequence, scored, file=sys.stderr)
        return scored

    def map(self, sequence, *flags):
        cairn("run", DATA / sequence, "--out", self.out, "--overwrite", *flags)
        self.assertLess(self.summary()["peak_memory_mb"], 200)
        self.assertGreaterEqual(self.summary()["tracking"], 0.98 * self.summary()["scans"])
        return self.score("trajectory", sequence, self.out / "poses_kitti.txt")

    def assert_all_closed(self, sequence):
        loops = self.score("loops", sequence, self.out / "loops.csv")
        self.assertEqual((loops["false"], loops["stretches_closed"]), (0, loops["stretches"]))

    def test_kitti_00_is_closed_in_one_run_or_merged_from_two(self):
        self.assertLess(single := self.map("kitti00-sparse")["ate_m"], 1.0)
        self.assert_all_closed("kitti00-sparse")
        peaks = [self.summary()["peak_memory_mb"]]
        for name, scans in {"tenth": ":190", "a": ":1000", "b": "1000:"}.items():
            cairn("run", DATA / "kitti00-sparse", "--out", self.folder / name, "--scans", scans)
        peaks.append(json.loads((self.folder / "tenth/summary.json").read_text())["peak_memory_mb"])
        self.assertLess(peaks[0], min(150, 1.5 * peaks[1]))
        cairn("merge", self.folder / "a", self.folder / "b", "--out", self.out, "--overwrite")
        merged = self.score("trajectory", "kitti00-sparse", self.out / "poses_kitti.txt")
        self.assertLess(merged["ate_m"], 1.2 * single)
        self.assert_all_closed("kitti00-sparse")

    def test_localizing(self):
        def lost(sequence, scans):
            cairn("localize", self.folder / "map", DATA / sequence, "--out", self.out,
                  "--overwrite", "--scans", scans)
            return np.array([row["state"] == "lost" for row in rows(self.out / "status.csv")])

        for sequence, mapped, first, end in [("nclt-sparse", 450, 520, 620),
                                             ("kitti00-sparse", 1300, 1420, 1590)]:
            cairn("run", DATA / sequence, "--out", self.folder / "map", "--overwrite", "--scans",
                  f":{mapped}")
            is_lost = lost(sequence, f"{first}:{end}")
            truth = poses_in(DATA / sequence / "poses.txt")
            nearest = np.linalg.norm(truth[first:end, None, :3, 3] - truth[:mapped, :3, 3],
                                     axis=2).argmin(axis=1)
            found = np.linalg.inv(poses_in(self.folder / "map/poses_kitti.txt")[
                nearest]) @ poses_in(self.out / "poses_kitti.txt")
            errors = np.linalg.norm((found - np.linalg.inv(truth[nearest])
                                     @ truth[first:end])[:, :3, 3], axis=1)
            print(sequence, is_lost.nonzero()[0], np.sort(errors)[-3:], file=sys.stderr)
            self.assertFalse(is_lost[2])
            self.assertGreaterEqual(((errors < 1.5) & ~is_lost)[2:].mean(), 0.98)
        self.assertTrue(lost("kitti00-sparse", "1640:1810").all())
        self.assertTrue(lost("nclt-sparse", ":").all())

    def test_a_prior_with_drift_and_noise(self):
        prior, random = [np.eye(4)], np.random.default_rng(1)
        for step in steps(DATA / "nclt-sparse/odometry.txt"):
            angle = 0.002 * np.linalg.norm(step[:3, 3]) + random.normal(0, 0.01)
            step[:3, 3] = 1.02 * step[:3, 3] + random.normal(0, 0.03, 3)
            step[:2] = np.array([[np.cos(angle), -np.sin(angle)],
                                 [np.sin(angle), np.cos(angle)]]) @ step[:2]
            prior.append(prior[-1] @ step)
        np.savetxt(self.folder / "prior.txt", np.array(prior)[:, :3].reshape(-1, 12))
        for path in DATA / "nclt-sparse/odometry.txt", self.folder / "prior.txt":
            self.assertLess(self.map("nclt-sparse", "--prior", path)["ate_m"], 1.0)
            self.assert_all_closed("nclt-sparse")

    def test_every_drivers_bag_gives_one_trajectory(self):
        found = {}
        for bag in [*DATA.glob("bags/*.bag"), *DATA.glob("bags/*/")]:
            cairn("run", bag, "--out", self.out, "--overwrite")
            self.assertEqual(self.summary()["tracking"], self.summary()["scans"], bag)
            found[bag.name] = np.loadtxt(self.out / "poses_tum.txt")[:, :4]
        del found["luminar.bag"]
        self.assertEqual(len(found), 6)
        self.assertLess(np.ptp(list(found.values()), axis=0).max(), 0.03)

    def test_drift_on_full_scans(self):
        self.assertLess(self.map("kitti00-dense", "--no-loops")["drift_percent"], 0.8)
        self.assertAlmostEqual(self.summary()["azimuth_sweep_s"], 0.104, delta=0.015)

    def test_deskewed_scans_are_left_alone(self):
        cairn("run", DATA / "kitti08-start", "--out", self.out)
        self.assertEqual((self.summary()["azimuth_sweep_s"], self.summary()["lost"]), (0, 0))
        self.assertLess(self.summary()["peak_memory_mb"], 200)

    def test_a_swaying_thin_sensor_is_tracked(self):
        self.assertLess(self.map("nclt-sparse")["ate_m"], 1.0)
        self.assert_all_closed("nclt-sparse")
        errors = np.linalg.inv(steps(DATA / "nclt-sparse/poses.txt")) @ steps(
            self.out / "poses_kitti.txt")
        cosines = (np.trace(errors[:, :3, :3], axis1=1, axis2=2) - 1) / 2
        good = (np.linalg.norm(errors[:, :3, 3], axis=1) < 0.5) & (cosines > np.cos(np.radians(5)))
        self.assertGreater(good.mean(), 0.99)
        every, bare = self.folder / "every.pcd", self.folder / "bare.pcd"
        cairn("export", self.out, every)
        cairn("export", self.out, bare, "--classes", "unlabelled")
        self.assertLess(bare.stat().st_size / every.stat().st_size, 0.05)

    def test_real_fixes_with_their_outliers(self):
        fixes = DATA / "aiding/nclt-sparse/gnss.csv"
        self.assertLess(self.map("nclt-sparse", "--gnss", fixes)["ate_m"], 0.5)

    def test_labels_on_the_held_out_sequence(self):
        sequence = "semantickitti/sequences/08"
        cairn("segment", DATA / sequence, "--out", self.out)
        self.assertGreater(self.score("labels", sequence, self.out)["miou"], 0.72)

    def test_places(self):
        for sequence, f1, recall in (("kitti00-sparse", 0.992, 0.984), ("nclt-sparse", 0.95, 0.9)):
            cairn("similarity", DATA / sequence, "--out", self.out, "--overwrite")
            scored = self.score("places", sequence, self.out / "matches.csv")
            self.assertGreaterEqual(scored["max_f1"], f1)
            self.assertGreaterEqual(scored["recall_at_full_precision"], recall)

    def test_netvlad_on_a_sensor_that_it_has_not_seen(self):
        cairn("similarity", DATA / "nclt-sparse", "--out", self.out, "--method", "netvlad")
        scored = self.score("places", "nclt-sparse", self.out / "matches.csv")
        # The figure moves by some hundredths with any change to the odometry that pools the scans.
        self.assertGreater(scored["max_f1"], 0.62)

    @needs("cairn-basin")
    def test_opposite_views_of_one_place_register(self):
        found = json.loads(subprocess.check_output(
            [CAIRN.with_name("cairn-basin"), DATA / "semantickitti/sequences/08"]))
        self.assertGreater(found["predicted_classes"], found["one_class"])
        self.assertLess(found["no_guess_error_m"], 0.5)
        self.assertLess(found["no_guess_error_deg"], 2)

    @needs("cairn-camera")
    def test_the_two_views_of_the_desk_match(self):
        cairn("similarity", DATA / "desk-images", "--out", self.out, "--method", "camera")
        matrix = np.load(self.out / "matrix.npy")
        np.fill_diagonal(matrix, 0)
        self.assertEqual((matrix[0].argmax(), matrix[9].argmax()), (9, 0))


if __name__ == "__main__":
    unittest.main()
