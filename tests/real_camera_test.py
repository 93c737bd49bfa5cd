"""The camera's places and depths, on real images."""

import shutil
import sys
import unittest

import numpy as np
from camera_test import depth_error
from program import ProgramTest, cairn, needs
from real import DATA, score, unpack


def setUpModule():
    unpack("camera-pairs", "camera-places")


def in_four_beams(points):
    elevation = np.degrees(np.arctan2(points[:, 2], np.hypot(points[:, 0], points[:, 1])))
    return np.abs(elevation[:, None] - [0, -2.7, -5.4, -8.1]).min(axis=1) < 0.17


class RealImages(ProgramTest):
    def places(self, name, exclude, sequence):
        folder = DATA / "camera-places" / name
        cairn("similarity", folder / "images", "--out", self.out, "--overwrite", "--method",
              "camera", "--exclude", exclude, "--sequence", sequence)
        found = score.images(folder, self.out / "matches.csv")
        print(name, sequence, found, file=sys.stderr)
        return found

    @needs("cairn-camera")
    def test_places(self):
        self.assertGreater(self.places("gardens", 100, 10)["max_f1"], 0.9)
        for sequence in 1, 10:
            self.assertGreater(self.places("two-laps", 20, sequence)["recall_at_full_precision"],
                               0.95)

    @needs("cairn-depth")
    def test_depth_of_a_drive_that_was_not_trained_on(self):
        drive, few = DATA / "camera-pairs/drive-b", self.folder / "few"
        cairn("run", drive, "--out", self.folder / "run")
        shutil.copytree(drive, few)
        for path in few.glob("velodyne/*"):
            points = np.fromfile(path, "<f4").reshape(-1, 4)
            points[in_four_beams(points)].tofile(path)

        def error(source, *flags):
            cairn("depth", source, "--out", self.out, "--overwrite", *flags)
            found = [depth_error(drive, self.out),
                     depth_error(drive, self.out, lambda points: ~in_four_beams(points))]
            print(source.name, *flags, found, file=sys.stderr)
            return found

        single = error(drive, "--single")
        self.assertLess(single[0], 0.14)
        self.assertLess(error(drive, "--no-points")[0], 0.9 * single[0])
        self.assertLess(error(few, "--poses", self.folder / "run/poses_kitti.txt")[1],
                        0.7 * single[1])


if __name__ == "__main__":
    unittest.main()
