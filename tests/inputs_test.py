"""Input as real writers make it is read rightly, and what is not a 3D lidar's is refused."""

import copy
import shutil
import struct
import unittest

import numpy as np
from messages import (EPOCH, clouds_of, mounting, ros2_type, stamped, time_of, to_cdr, write_mcap,
                      write_sqlite)
from program import ProgramTest, cairn, figures, module_folder, simulate
from sensor_msgs.msg import Imu


def setUpModule():
    global TOWN, CLOUDS, SCANS, POSES
    TOWN = simulate(module_folder() / "town", 0.15, "--sweep", 0)
    CLOUDS = [("/points", cloud) for cloud in clouds_of(simulate(module_folder() / "a", 0.06))][:6]
    SCANS = [np.fromfile(path, "<f4").reshape(-1, 4) for path in sorted(TOWN.glob("velodyne/*"))]
    POSES = np.loadtxt(TOWN / "poses.txt").reshape(-1, 3, 4)


def with_points(cloud, points, frame="lidar"):
    made = copy.deepcopy(cloud)
    made.width, made.row_step, made.data = len(points), 20 * len(points), points.tobytes()
    made.header.frame_id = frame
    return made


def points_of(cloud):
    return np.frombuffer(cloud.data, "<f4").reshape(-1, 5)


def in_world(scan, pose):
    return np.c_[scan[:, :3] @ pose[:, :3].T + pose[:, 3], scan[:, 3]]


class Input(ProgramTest):
    def words(self, path, *flags):
        return "run", path, "--out", self.out, "--overwrite", "--semantics", "off", *flags

    def map(self, path, *flags):
        self.said = cairn(*self.words(path, *flags)).stderr
        return np.loadtxt(self.out / "poses_tum.txt", ndmin=2)

    def bag(self, entries):
        return write_mcap(self.folder / "a.mcap", entries)

    def kitti(self, scans):
        shutil.rmtree(self.folder / "in", ignore_errors=True)
        (self.folder / "in/velodyne").mkdir(parents=True)
        for i, scan in enumerate(scans):
            scan.astype("<f4").tofile(self.folder / f"in/velodyne/{i}.bin")
        return self.folder / "in"


class Bags(Input):
    def test_a_mounting_on_tf_counts_unless_it_moves(self):
        def on_tf(yaw_of):
            entries = list(CLOUDS)
            for time in np.arange(0, 1.3, 0.1):
                entries.append(("/tf", mounting(yaw_of(time))))
                stamped(entries[-1][1].transforms[0], time, "base_link")
            return self.bag(sorted(entries, key=lambda entry: time_of(entry[1])))

        self.assertAlmostEqual(self.map(on_tf(lambda time: 0.3))[0, 3], 1.75)
        self.assertFalse(figures("info", on_tf(lambda time: time))["mounting"])

    def test_a_bad_transform_spoils_no_other(self):
        message = mounting(0)
        bad = copy.deepcopy(message.transforms[0])
        bad.child_frame_id, bad.transform.rotation.w = "gps", 0
        message.transforms.insert(0, bad)
        self.assertAlmostEqual(self.map(self.bag([("/tf_static", message)] + CLOUDS))[0, 3], 1.75)
        self.assertIn("to 'gps'", self.said)

    def test_times_of_a_cropped_view_count_from_the_stamp(self):
        def first_time(width):
            points = points_of(CLOUDS[0][1]) - np.float32([0, 0, 0, 0, 0.05])
            ahead = points[np.abs(np.arctan2(points[:, 1], points[:, 0])) < width]
            return self.map(self.bag([("/points", with_points(CLOUDS[0][1], ahead))]))[0, 0] - EPOCH

        self.assertAlmostEqual(first_time(0.5), first_time(4), delta=0.002)

    def test_definitions_may_lie_in_any_earlier_chunk(self):
        def record(opcode, *parts):
            return struct.pack("<BQ", opcode, sum(map(len, parts))) + b"".join(parts)

        def text(value):
            return struct.pack("<I", len(value)) + value.encode()

        def chunk(before, channel, data=b""):
            body = before + record(5, channel, bytes(20), data)
            return (record(6, struct.pack("<QQQI", 0, 0, len(body), 0), text(""),
                           struct.pack("<Q", len(body)), body)
                    + record(7, channel, struct.pack("<IQQ", 16, 0, len(before))))

        one, two = b"\1\0", b"\2\0"
        schema = record(3, one, text(ros2_type(CLOUDS[0][1])), text(""), text(""))
        channel = record(4, one, one, text("/points"), text("cdr"), text(""))
        start = chunk(record(4, two, bytes(2), text("/note"), text("json"), text("")), two)
        for early, late in (schema + channel, b""), (schema, channel):
            path = self.folder / "a.mcap"
            path.write_bytes(b"\x89MCAP0\r\n" + start + chunk(early, two) + chunk(b"", two)
                             + b"".join(chunk(late, one, to_cdr(cloud)) for _, cloud in CLOUDS)
                             + record(15, bytes(4)))
            self.assertEqual(figures("info", path)["scans"], len(CLOUDS))

    def test_numbered_recordings_are_not_splits(self):
        write_sqlite(self.folder / "drive1.db3", CLOUDS)
        for shift, cause in (0, "overlap by"), (86400, "lie apart by"):
            later = [(topic, stamped(copy.deepcopy(cloud), shift + i / 4, "lidar"))
                     for i, (topic, cloud) in enumerate(CLOUDS)]
            (self.folder / "drive2.db3").unlink(missing_ok=True)
            write_sqlite(self.folder / "drive2.db3", later)
            self.refuses(f"several recordings: drive1.db3 and drive2.db3 {cause}", "info",
                         self.folder)
        (self.folder / "metadata.yaml").write_text("relative_file_paths: [drive1.db3, drive2.db3]")
        self.assertEqual(figures("info", self.folder)["scans"], 2 * len(CLOUDS))

    def test_a_malformed_part_is_reported_and_the_rest_used(self):
        rear = mounting(0, height=0)
        rear.transforms[0].header.frame_id, rear.transforms[0].child_frame_id = "lidar", "rear"
        for frames in ("lidar", "rear"), ("lidar",) * 4:
            entries = []
            for topic, cloud in CLOUDS:
                points = points_of(cloud)[np.argsort(points_of(cloud)[:, 4], kind="stable")]
                entries += [(topic, with_points(cloud, part, frame))
                            for part, frame in zip(np.array_split(points, len(frames)), frames)]
            entries[len(frames) + 1][1].width = 10**6
            path = self.bag([("/tf_static", rear)] + entries)
            self.assertEqual(len(self.map(path)), len(CLOUDS))
            self.assertRegex(self.said, "scan 1 is incomplete: .*is cut short")
            self.assertEqual(self.summary()["skipped"], 0)
            self.assertEqual(figures("info", path, "--scans", "1:3")["scans"], 2)

    def test_an_imu_without_a_gyroscope_is_left_out(self):
        imu = stamped(Imu(angular_velocity_covariance=[-1] + [0] * 8), 0, "lidar")
        imu.linear_acceleration.z = 9.81
        self.map(self.bag([("/imu", imu)] + CLOUDS))
        self.assertRegex(self.said, "the IMU is left out: .*covariance of -1")
        self.assertNotIn("imu", self.summary())


class Folders(Input):
    def test_points_are_in_the_viewpoints_frame_or_the_sensors(self):
        for are_moved in True, False:
            for i, (scan, pose) in enumerate(zip(SCANS[:6], POSES)):
                turned = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]]) @ pose + [0, 0, 0, 20]
                yaw = np.arctan2(turned[1, 0], turned[0, 0])
                viewpoint = [*turned[:, 3], np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)]
                (self.folder / f"{i}.pcd").write_bytes(
                    f"FIELDS x y z i\nSIZE 4 4 4 4\nTYPE F F F F\nPOINTS {len(scan)}\n"
                    f"VIEWPOINT {' '.join(map(str, viewpoint))}\nDATA binary\n".encode()
                    + (in_world(scan, turned) if are_moved else scan).astype("<f4").tobytes())
            np.testing.assert_allclose(self.map(self.folder)[:, 1:4], POSES[:6, :, 3], atol=0.2)

    def test_times_in_smaller_units(self):
        folder = self.kitti(SCANS[:3])
        for per_second in 1e3, 1e9:
            np.savetxt(folder / "times.txt", np.array([5, 5.25, 5.5]) * per_second, "%d")
            np.testing.assert_allclose(self.map(folder)[:, 0], [5, 5.25, 5.5])

    def test_what_no_3d_lidar_gives_is_refused_with_its_cause(self):
        def spherical(scan, per_radian):
            x, y, z, intensity = scan.T
            range_m = np.linalg.norm(scan[:, :3], axis=1)
            return np.c_[range_m, per_radian * np.arctan2(y, x),
                         per_radian * np.arcsin(z / range_m), intensity].astype("<f4")

        some = SCANS[:4]
        placed = [in_world(scan[::4], pose) for scan, pose in zip(SCANS, POSES)]
        for cause, scans in [
                ("unit must be the metre", [scan * 10 for scan in some]),
                ("azimuth and a range", [spherical(scan, 1) for scan in some]),
                ("azimuth and a range", [spherical(s, 57.2958)[:, [1, 2, 0, 3]] for s in some]),
                ("growing map", [np.vstack(placed[:i + 1]) for i in range(len(placed))]),
                ("unit must be the metre", [scan * 1000 for scan in some]),
                ("unit must be the metre", [np.r_[scan[::20], scan * 100] for scan in some]),
                ("unit must be the metre", [scan / 1000 for scan in some]),
                ("frame the sensor's own", [scan + [600, 1600, 0, 0] for scan in some]),
                ("fixed frame", list(map(in_world, SCANS, POSES))),
                ("needs a 3D lidar", [scan * [1, 1, 0, 1] for scan in some]),
                ("little-endian float32", [scan.astype("<f8").view("<f4") for scan in some]),
                ("little-endian float32", [scan.byteswap() for scan in some]),
                ("one coordinate after another", [scan.T for scan in some]),
                ("have 3 float32", [scan[:4000, :3] for scan in some]),
                ("have 5 float32", [np.c_[scan, np.arange(len(scan)) % 15] for scan in some])]:
            with self.subTest(cause):
                said = cairn(*self.words(self.kitti(scans)), status=2).stderr
                self.assertIn(cause, said.splitlines()[-1])
        (self.folder / "a.pcap").write_bytes(bytes(100))
        self.refuses("is no capture", "info", self.folder / "a.pcap")

    def test_a_room_that_is_a_turn_wide_is_not_taken_for_angles(self):
        random = np.random.default_rng(1)
        for left, height in [(-2, 2.6), (-np.pi, 3.5)]:
            wall = random.uniform([8, left, -1.2, 0], [8, left + 6.25, height - 1.2, 0], (6000, 4))
            floor = random.uniform([2, left, -1.2, 0], [8, left + 6.25, -1.2, 0], (3000, 4))
            self.assertEqual(len(self.map(self.kitti([np.r_[wall, floor].astype("<f4")] * 4))), 4)

    def test_a_parked_sensor_may_lose_and_gain_parts_of_its_view(self):
        scan = SCANS[0]
        self.assertEqual(len(self.map(self.kitti([scan] + [scan[scan[:, 0] > 0]] * 12))), 13)
        self.assertEqual(len(self.map(self.kitti([scan[scan[:, 1] > 0]] + [scan] * 12))), 13)
        uncovered = [scan[np.abs(np.arctan2(scan[:, 1], scan[:, 0])) < half]
                     for half in np.linspace(0.6, np.pi, 14)]
        self.assertEqual(len(self.map(self.kitti(uncovered))), 14)
        rng = np.random.default_rng(0)
        self.assertEqual(len(self.map(self.kitti(rng.choice(scan, (60, 150))))), 60)


if __name__ == "__main__":
    unittest.main()
