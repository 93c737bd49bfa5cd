"""Every kind of recording gives the trajectory of the KITTI folder that it was made from."""

import copy
import shutil
import unittest

import numpy as np
import open3d
import rosbag
from geometry_msgs.msg import Vector3
from messages import (EPOCH, as_livox, clouds_of, lz4, mounting, stamped, time_of, to_cdr,
                      write_mcap, write_ros1, write_sqlite, zstd)
from nav_msgs.msg import Odometry
from program import ProgramTest, cairn, figures, module_folder, rows, simulate
from sensor_msgs.msg import Imu


def setUpModule():
    global TOWN, CLOUDS, EXPECTED, STILL, STILL_EXPECTED
    folder = module_folder()
    TOWN = simulate(folder / "town", 0.125)
    STILL = simulate(folder / "still", 0.125, "--sweep", 0)
    CLOUDS = [("/points", cloud) for cloud in clouds_of(TOWN)][:12]
    for town in (TOWN, STILL):
        cairn("run", town, "--out", town / "out", "--scans", ":12", "--semantics", "off")
    EXPECTED, STILL_EXPECTED = (np.loadtxt(town / "out/poses_tum.txt") for town in (TOWN, STILL))


class Recordings(ProgramTest):
    def map(self, path, *flags):
        self.said = cairn("run", path, "--out", self.out, "--overwrite", "--semantics", "off",
                          *flags).stderr
        return np.loadtxt(self.out / "poses_tum.txt", ndmin=2)


class Bags(Recordings):
    def assert_same(self, path, *flags):
        np.testing.assert_allclose(self.map(path, *flags) - ([EPOCH] + [0] * 7), EXPECTED,
                                   atol=2e-3)
        self.assertNotIn("cut short", self.said)

    def assert_salvaged(self, path):
        poses = self.map(path)
        self.assertIn("cut short", self.said)
        self.assertGreaterEqual(len(poses), 4)
        np.testing.assert_allclose(poses[:-1, 1:], EXPECTED[:len(poses) - 1, 1:], atol=2e-3)

    def test_every_container_whole_and_cut_short(self):
        made = [write_ros1(self.folder / f"{kind}.bag", CLOUDS, kind)
                for kind in ("none", "lz4", "bz2")]
        made += [write_mcap(self.folder / f"{i}.mcap", CLOUDS, *form)
                 for i, form in enumerate([(), (zstd,), (lz4,), (None, False)])]
        made += [write_sqlite(self.folder / f"{i}.db3", CLOUDS, encode) for i, encode in enumerate(
            [to_cdr, lambda cloud: zstd(to_cdr(cloud)), lambda cloud: to_cdr(cloud, ">")])]
        for path in made[3], made[7]:
            made.append(path.with_name(path.name + ".zstd"))
            made[-1].write_bytes(zstd(path.read_bytes()))
        for path in made:
            with self.subTest(path.name):
                self.assert_same(path)
                path.write_bytes(path.read_bytes()[:int(path.stat().st_size * 0.71)])
                self.assert_salvaged(path)

    def test_livox_messages_in_both_encodings(self):
        entries = [(topic, as_livox(cloud)) for topic, cloud in CLOUDS]
        self.assert_same(write_ros1(self.folder / "a.bag", entries))
        self.assert_same(write_mcap(self.folder / "a.mcap", entries))

    def test_a_bag_that_is_still_being_written(self):
        path = self.folder / "a.bag"
        with rosbag.Bag(str(path), "w", chunk_threshold=1 << 30) as bag:
            for topic, cloud in CLOUDS:
                bag.write(topic, cloud, time_of(cloud))
            active = shutil.copy(path, self.folder / "b.bag.active")
        self.assert_salvaged(active)

    def test_splits_are_read_in_the_order_of_their_numbers(self):
        folder = self.folder / "run"
        folder.mkdir()
        for i, entry in enumerate(CLOUDS):
            write_mcap(folder / f"run_{i}.mcap", [entry])
        self.assert_same(folder)
        (folder / "metadata.yaml").write_text("rosbag2_bagfile_information: {version: 9}\n")
        (folder / "run_12.mcap").touch()
        self.assert_same(folder / "metadata.yaml")
        self.assertIn("run_12.mcap", self.said)
        write_mcap(folder / "other.mcap", CLOUDS)
        self.refuses("several recordings", "info", folder)

    def test_topics(self):
        path = write_ros1(self.folder / "a.bag", CLOUDS + [("rear", CLOUDS[0][1])])
        self.refuses("choose with --topic: /points, /rear", "info", path)
        self.refuses("no such topic as 'front'.*/points", "info", path, "--topic", "front")
        self.assert_same(path, "--topic", "points")

    def test_sectors_and_second_lidars_make_one_scan(self):
        def part(cloud, points, frame):
            made = copy.deepcopy(cloud)
            made.width, made.row_step, made.data = len(points), 20 * len(points), points.tobytes()
            made.header.frame_id = frame
            return made

        turned = mounting(np.pi, height=0)
        turned.transforms[0].header.frame_id, turned.transforms[0].child_frame_id = "lidar", "rear"
        sectors, lidars = [], [("/tf_static", turned)]
        for topic, cloud in CLOUDS:
            points = np.frombuffer(cloud.data, "<f4").reshape(-1, 5)
            for sector in np.array_split(points[np.argsort(points[:, 4], kind="stable")], 4):
                sectors.append((topic, part(cloud, sector, "lidar")))
            rear = points[points[:, 0] < 0] * np.float32([-1, -1, 1, 1, 1])
            lidars += [(topic, part(cloud, points[points[:, 0] >= 0], "lidar")),
                       ("/rear", part(cloud, rear, "rear"))]
        for entries, topics in (sectors, "/points"), (lidars, "/points,/rear"):
            poses = self.map(write_mcap(self.folder / "a.mcap", entries), "--topic", topics)
            np.testing.assert_allclose(poses[:, 1:], EXPECTED[:, 1:], atol=0.05)

    def test_an_imu_on_another_clock_is_tied_by_its_arrival(self):
        drive = simulate(self.folder / "drive", 0.1, "--imu")
        entries = [(time_of(cloud), "/points", cloud) for cloud in clouds_of(drive)]
        for time, *values in np.loadtxt(drive / "imu.csv", delimiter=",", skiprows=1):
            imu = stamped(Imu(), time, "imu")
            imu.angular_velocity = Vector3(*values[:3])
            imu.linear_acceleration = Vector3(*values[3:])
            entries.append((time_of(imu), "/imu", stamped(imu, time - 1e6, "imu")))
        with rosbag.Bag(str(self.folder / "a.bag"), "w") as bag:
            for arrival, topic, message in sorted(entries, key=lambda entry: entry[0]):
                bag.write(topic, message, arrival)
        poses = self.map(self.folder / "a.bag")
        self.assertIn("clock", self.said)
        self.assertEqual(self.summary()["tracking"], len(poses))
        self.assertGreater(len(np.loadtxt(self.out / "poses_imu_tum.txt")), 10 * len(poses))

    def test_malformed_and_empty_clouds_are_reported_and_skipped(self):
        entries = copy.deepcopy(CLOUDS)
        entries[0][1].width = 0
        entries[5][1].width = 2**31
        entries[8][1].fields[1].offset = 4000
        poses = self.map(write_mcap(self.folder / "a.mcap", entries))
        states = [row["state"] for row in rows(self.out / "status.csv")]
        self.assertEqual([i for i, state in enumerate(states) if state != "tracking"], [0, 5, 8])
        for cause in ("scan 0 .*is empty", "scan 5 .*the limit is", "scan 8 .*field 'y'"):
            self.assertRegex(self.said, cause)
        self.assertTrue(np.isfinite(poses).all())

    def test_tf_gives_the_mounting_and_other_topics_the_prior_and_gravity(self):
        entries = [("/tf_static", mounting(np.pi / 2))] + CLOUDS
        for time in np.arange(-0.2, 3.2, 0.02):
            odometry = stamped(Odometry(child_frame_id="base_link"), time, "odom")
            odometry.pose.pose.position.y, odometry.pose.pose.orientation.w = 8 * time, 1
            imu = stamped(Imu(), time, "base_link")
            imu.linear_acceleration.y = 0.08 * np.sin(0.4 * time)  # In g.
            imu.linear_acceleration.z = 1
            entries += [("/wheels", odometry), ("/imu", imu)]
        entries.sort(key=lambda entry: time_of(entry[1]))
        for path in [write_ros1(self.folder / "a.bag", entries),
                     write_sqlite(self.folder / "a.db3", entries)]:
            info = figures("info", path, "--odom-topic", "wheels")
            self.assertEqual([info[key] for key in ("imu", "prior", "mounting")], [True] * 3)
            self.assertFalse(figures("info", path, "--imu-topic", "none")["imu"])
            last = self.map(path, "--odom-topic", "wheels")[-1]
            np.testing.assert_allclose(last[1:3], [-EXPECTED[-1, 2], EXPECTED[-1, 1]], atol=0.1)
            self.assertAlmostEqual(last[3], 1.75, delta=0.6)
            self.refuses("no /tf_static from 'mast'", "info", path, "--base-frame", "mast")

    def test_clock_faults_are_reported_and_survived(self):
        entries = copy.deepcopy(CLOUDS)
        for i, time in {4: 0.75, 7: -50, 8: -49.75, 9: 900, 10: 900.25, 11: 900.5}.items():
            stamped(entries[i][1], time, "lidar")
        with rosbag.Bag(str(self.folder / "a.bag"), "w") as bag:
            for (topic, cloud), (_, sound) in zip(entries, CLOUDS):
                bag.write(topic, cloud, time_of(sound))
        np.testing.assert_allclose(self.map(self.folder / "a.bag")[:, 1:4], EXPECTED[:, 1:4],
                                   atol=0.2)
        for fault in ("scan 4: the time repeats", "scan 7: the time steps back",
                      "scan 9: the time has a gap"):
            self.assertIn(fault, self.said)


class Folders(Recordings):
    def write(self, name_of, save):
        for i, source in enumerate(sorted(STILL.glob("velodyne/*"))[:12]):
            path = self.folder / "in" / name_of(i)
            path.parent.mkdir(parents=True, exist_ok=True)
            save(path, np.fromfile(source, "<f4").reshape(-1, 4))
        return self.folder / "in"

    def assert_same(self, folder, period, *flags):
        poses = self.map(folder, *flags)
        np.testing.assert_allclose(poses[:, 1:], STILL_EXPECTED[:, 1:], atol=0.03)
        np.testing.assert_allclose(np.diff(poses[:, 0]), period, atol=1e-4)
        self.assertEqual(self.said.count("no point times"), 1)
        shutil.rmtree(folder)

    def test_files_that_open3d_wrote(self):
        for ending, form in [("pcd", {}), ("pcd", {"compressed": True}), ("ply", {}),
                             ("pcd", {"write_ascii": True}), ("ply", {"write_ascii": True})]:
            def save(path, points):
                cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points[:, :3]))
                open3d.io.write_point_cloud(str(path), cloud, **form)

            self.assert_same(self.write(lambda i: f"{i + 1}.{ending}", save), 0.1)
        self.assert_same(self.write(lambda i: f"{9.15 + 0.25 * i:.4}.ply", save), 0.25)

    def test_data_sets(self):
        def plain(path, points):
            points.tofile(path)

        def nclt(path, points):
            np.c_[np.round((points[:, :3] * [1, -1, -1] + 100) / 0.005),
                  points[:, 3]].astype("<u2").tofile(path)

        def nuscenes(path, points):
            np.c_[points, points[:, 3]].tofile(path)

        raw = self.write(lambda i: f"velodyne_points/data/{i:010}.bin", plain)
        (raw / "velodyne_points/timestamps.txt").write_text(
            "".join(f"2011-09-26 13:02:{25 + i / 4:.9f}\r\n" for i in range(12)))
        self.assert_same(raw, 0.25)
        micro = [1326030975726043 + 250000 * i for i in range(12)]
        self.assert_same(self.write(lambda i: f"sensor_data/Ouster/{micro[i]}000.bin", plain), 0.25)
        self.assert_same(self.write(lambda i: f"velodyne_sync/{micro[i]}.bin", nclt), 0.25)
        self.assert_same(self.write(lambda i: "{}/LIDAR_TOP/n008__LIDAR_TOP__{}.pcd.bin".format(
            "sweeps" if i % 5 else "samples", micro[i]), nuscenes), 0.25)
        bare = self.write(lambda i: f"{i}.bin", nclt)
        self.refuses("needs --format", "info", bare)
        self.assert_same(bare, 0.1, "--format", "NCLT")

    def test_a_prior_has_a_row_for_every_scan_or_every_selected_one(self):
        lines = (STILL / "poses.txt").read_text().splitlines(True)
        prior = self.folder / "prior.txt"
        for part in lines, lines[2:9]:
            prior.write_text("".join(part))
            self.assertTrue(figures("info", STILL, "--scans", "2:9", "--prior", prior)["prior"])
        self.refuses(r"prior.txt: has 7 poses for \d+ scans", "info", STILL, "--prior", prior)


if __name__ == "__main__":
    unittest.main()
