"""Random stretches of real recordings, localized in and joined to maps of other stretches.

CAIRN_MAPS is the number of maps for each recording and view; each gives three pairs.
CAIRN_FLAGS go to every command, so that other levels can be tried.
"""

import os
import sys
import unittest

import numpy as np
from program import ProgramTest, cairn, rows
from real import DATA, score, unpack

MAPS = int(os.environ.get("CAIRN_MAPS", 1))
SEED = int(os.environ.get("CAIRN_SEED", 0))
FLAGS = ["--threads", 1, "--overwrite", *os.environ.get("CAIRN_FLAGS", "").split()]
VIEWS = {
    "full": lambda points: points,
    "120 degrees": lambda points: points[points[:, 0] > 0.5 * np.hypot(points[:, 0], points[:, 1])],
    "25 m": lambda points: points[np.linalg.norm(points[:, :3], axis=1) < 25],
}
WRONG_M = 3


def setUpModule():
    unpack("kitti00-sparse", "nclt-sparse", "orchard")


def distances(a, b):
    return np.linalg.norm(a[..., :3, 3] - b[..., :3, 3], axis=-1)


class Pairs(ProgramTest):
    def open(self, name):
        self.files = sorted((DATA / name).glob("velodyne/*.bin"))
        self.times = np.loadtxt(DATA / name / "times.txt")
        self.truth = score.lidar_poses(DATA / name)

    def stretch(self, scans, view=VIEWS["full"]):
        folder = self.folder / f"scans-{len(list(self.folder.iterdir()))}"
        (folder / "velodyne").mkdir(parents=True)
        for i, scan in enumerate(scans):
            points = np.fromfile(self.files[scan], "<f4").reshape(-1, 4)
            view(points).tofile(folder / f"velodyne/{i:06}.bin")
        np.savetxt(folder / "times.txt", self.times[scans[0]] + np.r_[0, np.cumsum(
            np.where(np.diff(scans) == 1, np.diff(self.times[scans]), 0.2))], "%.6f")
        return folder

    def map(self, scans, view=VIEWS["full"]):
        self.mapped, self.town = scans, self.folder / "town"
        cairn("run", self.stretch(scans, view), "--out", self.town, *FLAGS)

    def errors(self, scans):
        """Of the last result, each against the nearest scan of the map, so without its drift."""
        nearest = distances(self.truth[scans, None], self.truth[None, self.mapped]).argmin(axis=1)
        right = (score.read_poses(self.town / "poses_kitti.txt")[nearest]
                 @ np.linalg.inv(self.truth[self.mapped[nearest]]) @ self.truth[scans])
        return distances(score.read_poses(self.out / "poses_kitti.txt"), right)

    def localize(self, scans, folder):
        """Gives the states, and the number of scans that are tracking at a wrong place."""
        cairn("localize", self.town, folder, "--out", self.out, *FLAGS)
        states = np.array([row["state"] for row in rows(self.out / "status.csv")])
        return states, int((self.errors(scans)[states == "tracking"] > WRONG_M).sum())

    def once_found(self, scans, states):
        """Gives the travel until then, and for each scan from then on whether it is not lost."""
        found = np.argmax(np.r_[states[:-1] != "lost", True])
        return round(score.travelled(self.truth[scans])[found], 1), states[found:] != "lost"

    def sweep(self, name, map_scans, scans, views_found):
        self.open(name)
        random = np.random.default_rng(SEED)
        wrong, late_m, kept = [], {view: [] for view in VIEWS}, {view: [] for view in VIEWS}
        for view_name in list(VIEWS) * MAPS:
            view = VIEWS[view_name]
            first = random.integers(len(self.files) - map_scans)
            self.map(np.arange(first, first + map_scans), random.choice([view, VIEWS["full"]]))
            starts = [i for i in range(len(self.files) - scans)
                      if not first - scans < i < first + map_scans]
            for start in random.choice(starts, 3):
                outside = np.arange(start, start + scans)
                folder = self.stretch(outside, view)
                false_scans = self.localize(outside, folder)[1]
                cairn("run", folder, "--extend", self.town, "--out", self.out, *FLAGS)
                if false_scans or self.summary()["links"] and self.errors(outside).min() > WRONG_M:
                    wrong.append((view_name, first, start, false_scans))
            inside = first + random.integers(map_scans - scans) + np.arange(scans)
            states, false_scans = self.localize(inside, self.stretch(inside, view))
            if false_scans:
                wrong.append((view_name, first, inside[0], false_scans))
            late, after = self.once_found(inside, states)
            late_m[view_name].append(late)
            kept[view_name].extend(after)
        print(f"{name}: {9 * MAPS} pairs; wrong: {wrong}", file=sys.stderr)
        for view in VIEWS:
            print(f"  {view}, inside: found after {late_m[view]} m, "
                  f"then {100 * np.mean(kept[view]):.1f}% not lost", file=sys.stderr)
        self.assertEqual(wrong, [])
        for view in views_found:
            self.assertLessEqual(max(late_m[view]), 5, view)
            self.assertGreaterEqual(np.mean(kept[view]), 0.98, view)

    def test_streets(self):
        self.sweep("kitti00-sparse", 80, 25, VIEWS)

    # A third of these thin scans can show too little to be found so soon: see docs/benchmarks.md.
    def test_a_campus(self):
        self.sweep("nclt-sparse", 120, 35, ["full", "25 m"])

    def test_the_map_holds_a_narrow_view_that_odometry_loses(self):
        self.open("nclt-sparse")
        for start in 241, 754, 1060:
            self.map(np.arange(start - 20, start + 50))
            scans = np.arange(start, start + 35)
            states, _ = self.localize(scans, self.stretch(scans, VIEWS["120 degrees"]))
            self.assertNotIn("lost", states, start)
            self.assertLess(self.errors(scans).max(), WRONG_M, start)

    # With a third of each scan, about one stretch in ten takes longer to be told from its like.
    def test_an_orchard(self):
        self.sweep("orchard", 200, 50, ["full", "25 m"])

    def test_another_pass_along_the_orchards_rows(self):
        """Its scans are not the map's own, so nothing but the trees tells the stretches apart."""
        self.open("orchard")
        random = np.random.default_rng(SEED)
        late_m, kept, links = [], [], []
        while len(late_m) < 3 * MAPS:
            mapped = random.integers(len(self.files) - 200) + np.arange(200)
            near = distances(self.truth[:, None], self.truth[None, mapped]).min(axis=1) < 4
            near[max(mapped[0] - 20, 0):mapped[-1] + 20] = False
            starts = np.flatnonzero(np.convolve(near, np.ones(50), "valid") == 50)
            if len(starts) == 0:
                continue
            self.map(mapped)
            scans = random.choice(starts) + np.arange(50)
            folder = self.stretch(scans)
            states, false_scans = self.localize(scans, folder)
            self.assertEqual(false_scans, 0, scans[0])
            late, after = self.once_found(scans, states)
            late_m.append(late)
            kept.extend(after)
            cairn("run", folder, "--extend", self.town, "--out", self.out, *FLAGS)
            links.append(self.summary()["links"])
            if links[-1]:
                self.assertLess(self.errors(scans).max(), WRONG_M, scans[0])
        print(f"orchard, another pass: found after {late_m} m, "
              f"then {100 * np.mean(kept):.1f}% not lost; links: {links}", file=sys.stderr)
        self.assertGreaterEqual(np.mean(kept), 0.98)
        self.assertLessEqual(np.median(late_m), 5)
        self.assertTrue(any(links))  # Such a stretch has only three to five nodes to go by.

    def test_a_row_that_repeats_another_is_not_taken_for_it(self):
        self.open("orchard")
        view = VIEWS["120 degrees"]
        for first, start in ((981, 1191), (1059, 102)):
            self.map(np.arange(first, first + 200), view)
            scans = np.arange(start, start + 50)
            self.assertEqual(self.localize(scans, self.stretch(scans, view))[1], 0, start)

    def test_two_streets_that_fit_each_other(self):
        self.open("kitti00-sparse")
        self.map(np.arange(560, 660))
        other = np.arange(1455, 1510)
        for view in VIEWS.values():
            self.assertEqual(set(self.localize(other, self.stretch(other, view))[0]), {"lost"})

    def test_a_kidnapping_is_noticed(self):
        self.open("kitti00-sparse")
        self.map(np.arange(150, 260))
        scans = np.r_[160:175, 225:240]
        states, false_scans = self.localize(scans, self.stretch(scans))
        self.assertEqual((false_scans, states[14], states[-1]), (0, "tracking", "tracking"))


if __name__ == "__main__":
    unittest.main()
