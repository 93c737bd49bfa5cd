"""The commands on maps, and what is left when a run is stopped."""

import json
import random
import resource
import shutil
import signal
import subprocess
import time
import unittest

import numpy as np
import open3d
import yaml
from cairn import Map, changes
from program import CAIRN, ROOT, ProgramTest, cairn, figures, module_folder, rows, simulate


def setUpModule():
    global TOWN, LONG, MAP
    folder = module_folder()
    TOWN = simulate(folder / "town", 0.6)
    cairn("run", TOWN, "--out", folder / "out", "--scans", ":50", "--semantics", "labels")
    MAP = folder / "out/map.cairn"
    LONG = folder / "long"  # To and fro, for longer than any test lets it run.
    (LONG / "velodyne").mkdir(parents=True)
    for i in range(20000):
        (LONG / f"velodyne/{i}.bin").symlink_to(
            TOWN / f"velodyne/{abs((i + 50) % 100 - 50):06}.bin")


class Commands(ProgramTest):
    def test_localize_takes_a_start_and_leaves_the_map_alone(self):
        before = MAP.read_bytes()
        start = (MAP.parent / "poses_tum.txt").read_text().splitlines()[20]
        cairn("localize", MAP, TOWN, "--out", self.out, "--scans", "20:40", "--start", start)
        self.assertEqual({row["state"] for row in rows(self.out / "status.csv")}, {"tracking"})
        np.testing.assert_allclose(np.loadtxt(self.out / "poses_kitti.txt"),
                                   np.loadtxt(MAP.parent / "poses_kitti.txt")[20:40], atol=0.3)
        self.assertEqual((MAP.read_bytes(), list(MAP.parent.glob("map.cairn-*"))), (before, []))
        again = ("localize", MAP, TOWN, "--out", self.out, "--overwrite")
        self.refuses("--start is '1 2'", *again, "--start", "1 2")
        self.refuses("times.txt: is not a Cairn map", "localize", TOWN / "times.txt", *again[2:])
        self.assertEqual(self.summary()["scans"], 20)

    def test_a_map_is_never_replaced_by_its_own_result(self):
        shutil.copytree(MAP.parent, self.out)
        own, flags = self.out / "map.cairn", ("--out", self.out, "--overwrite")
        self.refuses("would be replaced", "run", TOWN, "--extend", own, *flags)
        self.refuses("would be replaced", "merge", MAP, own, *flags)

    def test_extend_and_merge_say_what_does_not_connect(self):
        other = simulate(self.folder / "other", 0.1, "--seed", 5)
        self.assertIn("No loop connects",
                      cairn("run", other, "--extend", MAP, "--out", self.out).stderr)
        cairn("run", other, "--out", self.out, "--overwrite")
        said = cairn("merge", MAP, self.out, "--out", self.folder / "both").stderr
        self.assertIn("out/map.cairn does not connect", said)
        self.assertEqual(len(np.loadtxt(self.folder / "both/poses_tum.txt")), 50
                         + self.summary()["scans"])

    def test_objects_are_the_same_in_python_and_a_second_visit_changes_few(self):
        cairn("export", MAP, self.folder / "cars.csv", "--classes", "vehicle")
        objects = Map(MAP).objects()
        np.testing.assert_allclose(
            [[float(row[axis]) for axis in "xyz"] for row in rows(self.folder / "cars.csv")],
            [found.centre for found in objects if found.kind == "vehicle"], atol=0.05)
        cairn("run", TOWN, "--extend", MAP, "--out", self.out, "--scans", "10:40", "--semantics",
              "labels")
        changed = rows(self.out / "changes.csv")
        self.assertEqual(len(changed), len(changes(self.out / "map.cairn", [MAP])))
        self.assertLess(len(changed), 0.05 * len(objects))

    def test_clouds_are_whole_and_open3d_reads_them_back(self):
        for ending in "pcd", "ply":
            path = self.folder / f"cloud.{ending}"
            cairn("export", MAP, path, "--voxel", 0.5)
            points = np.asarray((cloud := open3d.io.read_point_cloud(str(path))).points)
            self.assertGreater(len(np.unique(np.floor(points / 0.5), axis=0)), 0.999 * len(points))
            self.assertIn((0xE8, 0xA1, 0x3A),
                          set(map(tuple, np.round(255 * np.asarray(cloud.colors)))))
            fields = open3d.t.io.read_point_cloud(str(path)).point
            self.assertLessEqual({40, 50, 70, 80}, set(fields["label"].numpy().ravel()))
            self.assertGreater(fields["intensity"].numpy().std(), 0.01)
            for pose in np.loadtxt(TOWN / "poses.txt")[:50]:
                self.assertLess(np.linalg.norm(points - pose[3::4], axis=1).min(), 5)
        self.refuses("cloud.ply: exists", "export", MAP, path)
        cairn("export", MAP, path, "--cells", "--overwrite")
        self.assertEqual(len(open3d.io.read_point_cloud(str(path)).points),
                         figures("info", MAP)["cells"])
        self.refuses("must end in", "export", MAP, self.folder / "cloud.xyz")

    def test_the_route_is_free_in_the_nav2_map(self):
        cairn("export", MAP, self.folder / "a: b.yaml")
        about = yaml.safe_load((self.folder / "a: b.yaml").read_text())
        _, size, _, pixels = (self.folder / about["image"]).read_bytes().split(b"\n", 3)
        image = np.frombuffer(pixels, np.uint8).reshape([int(n) for n in size.split()][::-1])[::-1]
        self.assertEqual(set(image.ravel()), {0, 205, 254})
        self.assertGreater((255 - 205) / 255, about["free_thresh"])
        route = np.loadtxt(MAP.parent / "poses_tum.txt")[:, 1:3]
        x, y = ((route - about["origin"][:2]) / about["resolution"]).astype(int).T
        self.assertEqual(set(image[y, x]), {254})

    def test_every_released_format_opens(self):
        town = simulate(self.folder / "town", 0.05)
        for path in sorted(ROOT.glob("tests/maps/*.cairn")) or self.fail("there is no sample"):
            info = figures("info", path)
            self.assertEqual((f"format-{info['format']}", info["scans"]), (path.stem, 5))
            cairn("localize", path, town, "--out", self.out, "--overwrite")
            self.assertEqual(rows(self.out / "status.csv")[-1]["state"], "tracking")
            cairn("run", town, "--extend", path, "--out", self.out, "--overwrite")


class Stopped(ProgramTest):
    def start(self, **more):
        shutil.rmtree(self.out, ignore_errors=True)
        run = self.enterContext(subprocess.Popen([CAIRN, "run", LONG, "--out", self.out],
                                                 stderr=subprocess.PIPE, text=True, **more))
        self.addCleanup(run.kill)
        while not (self.out / "map.cairn").exists():
            self.assertIsNone(run.poll())
            time.sleep(0.005)
        return run

    def scans(self):
        return figures("info", self.out / "map.cairn")["scans"]

    def test_a_killed_run_leaves_a_map_with_all_that_was_stored(self):
        moments = random.Random(1)
        for moment in [0] + [moments.uniform(0, 3) for _ in range(4)]:
            run = self.start()
            time.sleep(moment)
            stored = self.scans() if moment else 0
            time.sleep(moments.uniform(0, 1) if moment else 0)
            run.kill()
            run.wait()
            self.assertGreaterEqual(self.scans(), stored)

    def test_a_run_in_progress_can_be_localized_in(self):
        run = self.start()
        while self.scans() < 30:
            time.sleep(0.2)
        run.kill()
        cairn("localize", self.out, TOWN, "--out", self.folder / "found", "--scans", "10:20")
        self.assertEqual(rows(self.folder / "found/status.csv")[-1]["state"], "tracking")

    def test_a_full_disk_leaves_a_map(self):
        run = self.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE,
                                                               (6 << 20,) * 2))
        self.assertIn("map.cairn", run.communicate()[1])
        self.assertEqual(run.returncode, 1)
        self.assertGreater(self.scans(), 0)

    def test_signals_finish_all_outputs(self):
        for number in signal.SIGINT, signal.SIGTERM:
            run = self.start()
            time.sleep(0.5)
            run.send_signal(number)
            self.assertEqual(run.wait(), 0)
            summary = json.loads((self.out / "summary.json").read_text())
            self.assertTrue(summary["interrupted"])
            self.assertEqual({self.scans(), len(rows(self.out / "status.csv"))}, {summary["scans"]})

    def test_a_stopped_export_leaves_a_whole_file_or_none(self):
        cairn("export", MAP, whole := self.folder / "whole.pcd")
        for moment in 0.02, 0.05, 0.1, 0.2:
            shutil.rmtree(self.out, ignore_errors=True)
            with subprocess.Popen([CAIRN, "export", MAP, self.out / "a.pcd", "--quiet"]) as export:
                time.sleep(moment)
                export.terminate()
            self.assertIn([path.read_bytes() for path in self.out.glob("*")],
                          ([], [whole.read_bytes()]))


if __name__ == "__main__":
    unittest.main()
