"""Sharpness, the route in the Nav2 map, and a cold start in an imported cloud, on real data."""

import unittest

import numpy as np
from program import ProgramTest, cairn, rows
from real import DATA, score, unpack
from survey_test import UTM, Picture, positions, write_ply


def setUpModule():
    unpack("e1r-rooms", "avia-courtyard", "nclt-sparse")


class Survey(ProgramTest):
    def test_refined_rooms_are_as_sharp_as_balm_makes_them(self):
        rooms, refined = DATA / "e1r-rooms", self.folder / "refined"
        cairn("run", rooms, "--out", self.out, "--set", "sensor.elevation_correction_deg=0")
        cairn("refine", self.out, rooms, "--out", refined)
        self.assertLess(score.blur(rooms, refined / "poses_kitti.txt")["blur_mm"], 16.2)
        before, after = (score.trajectory(rooms, out / "poses_kitti.txt")["ate_m"]
                         for out in (self.out, refined))
        self.assertLess(after, before + 0.001)

    def test_a_hand_held_route_is_free(self):
        cairn("run", DATA / "avia-courtyard", "--out", self.out)
        cairn("export", self.out, self.out / "a.yaml")
        self.assertLess(Picture(self.out / "a.yaml").blocked(positions(self.out)).mean(), 0.03)

    def test_a_cold_start_in_a_cloud_of_the_reference_poses(self):
        campus = DATA / "nclt-sparse"
        poses = score.lidar_poses(campus)
        poses[:, :3, 3] += UTM
        cloud = [np.fromfile(path, "<f4").reshape(-1, 4)[:, :3] @ pose[:3, :3].T + pose[:3, 3]
                 for path, pose in zip(sorted(campus.glob("velodyne/*.bin")), poses[:450])]
        cairn("import", write_ply(self.folder / "a.ply", np.concatenate(cloud)), "--out", self.out)
        found = self.folder / "found"
        cairn("localize", self.out, campus, "--out", found, "--scans", "540:580")
        self.assertEqual({row["state"] for row in rows(found / "status.csv")[10:]}, {"tracking"})
        np.testing.assert_allclose(positions(found)[10:], poses[550:580, :3, 3], atol=0.6, rtol=0)


if __name__ == "__main__":
    unittest.main()
