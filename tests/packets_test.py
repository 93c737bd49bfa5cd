"""Lidars' raw packets, in captures and bags."""

import random
import struct
import subprocess
import unittest

import cairn as library
import genpy
import messages as m
import numpy as np
import packets as p
import rosbag
from program import CAIRN, ProgramTest, cairn, figures, rows
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import String


def scans_in(path, **options):
    recording = library.Recording(path, **options)
    return [recording[i] for i in range(len(recording))]


def velodyne_scans(packets):
    packet = p.TYPES["velodyne_msgs/VelodynePacket"]
    for first in range(0, len(packets) - 75, 76):
        sweep = [packet(genpy.Time.from_sec(time), data)
                 for time, data in packets[first:first + 76]]
        yield "/packets", m.stamped(p.TYPES["velodyne_msgs/VelodyneScan"](packets=sweep),
                                    packets[first][0] - m.EPOCH, "roof")


class Velodyne(ProgramTest):
    def assert_is_the_box(self, scans, count):
        self.assertEqual(len(scans), count)
        for scan in scans:
            self.assertLess(p.off_the_box(scan.points).max(), 0.005)
            # It turns by 3,600 degrees a second, so a point's direction tells its time.
            time = scan.time - m.EPOCH + scan.point_times.astype(float)
            x, y = scan.points[:, :2].T
            turned = np.degrees(np.arctan2(y, x)) + 200 + 3600 * time
            self.assertLess(np.abs((turned + 180) % 360 - 180).max(), 0.03)

    def test_each_model_and_return_mode_across_the_hour(self):
        for model in p.VELODYNES:
            single, dual = (scans_in(p.write_capture(self.folder / name, p.velodyne(
                model, 0.25, dual))) for name, dual in (("a.pcap", False), ("b.pcapng", True)))
            for scans in single, dual:
                self.assert_is_the_box(scans, 3)
            self.assertAlmostEqual(len(dual[1].points) / len(single[1].points), 1, delta=0.02)

    def test_a_vlp32c_fires_in_pairs(self):
        blocks = [struct.pack("<2sH", b"\xff\xee", 20 * i) + struct.pack("<HB", 25000, 77) * 32
                  for i in range(12)]
        packet = b"".join(blocks) + struct.pack("<IBB", 0, 0x37, 0x28)
        scan, = scans_in(p.write_capture(self.folder / "a.pcap", [(m.EPOCH, packet)]))
        # The manual's elevation, azimuth and delay of some lasers.
        for laser, (elevation, azimuth, delay_us) in {
                0: (-25, 1.4, 0), 1: (-1, -4.2, 0), 28: (-2, 4.2, 32.256),
                31: (-1.333, -1.4, 34.56)}.items():
            time_us = delay_us + 55.296 * np.arange(12)
            np.testing.assert_allclose(scan.point_times[laser::32], time_us / 1e6, atol=1e-7)
            np.testing.assert_allclose(scan.points[laser::32], 100 * p.directions_of(
                azimuth + 0.2 * time_us / 55.296, elevation), atol=1e-3)

    def test_late_arrivals_move_no_point_in_time(self):
        draw = random.Random(1)
        packets = [(time + draw.choice([0, 1e-3]), data)
                   for time, data in p.velodyne("vlp16", 0.35)]
        self.assert_is_the_box(scans_in(p.write_capture(self.folder / "a.pcap", packets)), 4)
        self.assert_is_the_box(scans_in(m.write_ros1(self.folder / "a.bag",
                                                     velodyne_scans(packets))), 3)
        self.assert_is_the_box(scans_in(m.write_mcap(self.folder / "a.mcap",
                                                     velodyne_scans(packets))), 3)

    def test_a_bags_clouds_come_before_its_packets(self):
        cloud = m.stamped(m.PointCloud2(
            height=1, width=40, point_step=12, data=np.arange(120, dtype="<f4").tobytes(),
            fields=[m.PointField(name, 4 * i, 7, 1) for i, name in enumerate("xyz")]), 0, "roof")
        bag = m.write_ros1(self.folder / "a.bag", [
            ("/points", cloud), *velodyne_scans(list(p.velodyne("vlp16", 0.25)))])
        self.assertEqual(len(scans_in(bag)), 1)
        self.assert_is_the_box(scans_in(bag, topic="packets"), 2)

    def test_other_models_are_refused_by_name(self):
        time, packet = next(p.velodyne("vlp16", 0.01))
        for name, data in {"VLS-128": packet[:101] + b"\xdd" + packet[102:-1] + b"\xa1",
                           "id 0x31": packet[:-1] + b"\x31", "Hesai": b"\xee\xff" + bytes(1078),
                           "RoboSense": b"\x55\xaa" + bytes(1246)}.items():
            self.refuses(name, "info", p.write_capture(self.folder / "a.pcap", [(time, data)]))


class Ouster(ProgramTest):
    def capture(self, profile, name="a.pcap", ip6=False):
        (self.folder / "a.json").write_text(p.ouster_metadata(profile))
        return p.write_capture(self.folder / name, p.ouster(profile, 4), ip6)

    def assert_is_the_box(self, path):
        scans = scans_in(path)
        np.testing.assert_allclose([scan.time for scan in scans], 100 + np.arange(4) / 10)
        for scan in scans:
            self.assertEqual(len(scan.points), 16 * 512)
            self.assertLess(p.off_the_box(scan.points).max(), 0.005)
            self.assertAlmostEqual(scan.point_times.max(), 0.1, delta=3e-4)
        self.assertTrue(figures("info", path)["imu"])

    def test_each_profile_in_fragments(self):
        for i, profile in enumerate(p.OUSTER_BYTES):
            self.assert_is_the_box(self.capture(profile, ip6=i == 1))
        cairn("run", self.folder / "a.pcap", "--out", self.out)
        self.assertEqual({row["state"] for row in rows(self.out / "status.csv")}, {"tracking"})
        self.assertAlmostEqual(self.summary()["imu"]["lidar_from_imu"][7], -0.011775)

    def test_a_split_bag_has_its_metadata_once(self):
        packets = list(p.ouster("LEGACY", 4))
        for split, some in enumerate([packets[:86], packets[86:]]):
            with rosbag.Bag(str(self.folder / f"drive_{split}.bag"), "w") as bag:
                if split == 0:
                    bag.write("/os/metadata", String(p.ouster_metadata("LEGACY")), genpy.Time(1))
                for time, data in some:
                    bag.write("/os/imu_packets" if len(data) == 48 else "/os/lidar_packets",
                              p.TYPES["ouster_ros/PacketMsg"](data), genpy.Time.from_sec(time))
        self.assert_is_the_box(self.folder)

    def test_only_text_is_taken_for_metadata(self):
        packets = [("/os/lidar_packets", p.TYPES["ouster_ros/PacketMsg"](data), genpy.Time(1))
                   for _, data in p.ouster("LEGACY", 1) if len(data) > 48]
        with rosbag.Bag(str(self.folder / "a.bag"), "w") as bag:
            for message in [("/camera/metadata", CameraInfo(), genpy.Time(1)), *packets]:
                bag.write(*message)
        done = subprocess.run([CAIRN, "info", self.folder / "a.bag"], capture_output=True)
        self.assertRegex(done.stderr.decode(), r"metadata is in it or in a\.json$")

    def test_missing_or_wrong_metadata_is_named(self):
        capture = self.capture("LEGACY")
        for cause, text in {"a.json: it is no Ouster": "{", "is NEW": p.ouster_metadata("NEW"),
                            "is in it or in a.json": p.ouster_metadata("RNG15_RFL8_NIR8")}.items():
            (self.folder / "a.json").write_text(text)
            self.refuses(cause, "info", capture)

    def test_damage_gives_a_result_or_a_message(self):
        draw = random.Random(2)
        for whole in self.capture("LEGACY"), p.write_capture(self.folder / "v.pcap",
                                                             p.velodyne("vlp16", 0.15)):
            data = whole.read_bytes()
            for _ in range(15):
                damaged = bytearray(data[:draw.randrange(len(data))])
                for _ in range(len(damaged) // 2000):
                    damaged[draw.randrange(len(damaged))] = draw.randrange(256)
                whole.write_bytes(damaged)
                done = subprocess.run([CAIRN, "info", whole], capture_output=True)
                self.assertIn(done.returncode, (0, 2))


if __name__ == "__main__":
    unittest.main()
