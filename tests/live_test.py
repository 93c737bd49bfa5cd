"""Both live nodes, driven by other implementations on loopback."""

import copy
import itertools
import os
import signal
import subprocess
import time
import unittest

import genpy
import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped
from messages import EPOCH, as_livox, class_of, clouds_of, mounting, stamped, write_ros1
from nav_msgs.msg import Odometry
from peers import INPUTS, OUTPUTS, Ros1Peer, Ros2Peer, ros_master, running, wait_for
from program import CAIRN, ROOT, ProgramTest, cairn, module_folder, needs, simulate
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, NavSatFix
from std_msgs.msg import Empty, Header


def setUpModule():
    global FOLDER, TOWN, CLOUDS, OFFLINE
    FOLDER = module_folder()
    TOWN = simulate(FOLDER / "town", 1.3)
    CLOUDS = list(clouds_of(TOWN))
    cairn("run", TOWN, "--out", FOLDER / "offline", "--set", "sensor.mount=0 0 0")
    OFFLINE = np.loadtxt(FOLDER / "offline/poses_tum.txt")[:, 1:4]


def position(message):
    at = message.pose.pose.position
    return [at.x, at.y, at.z]


class Node:
    def start(self, *flags, inputs=INPUTS):
        self.connect(inputs, CAIRN, self.Peer.command, "--out", self.out, *flags)

    def connect(self, inputs, *command, peer=None, **more):
        self.peer = peer or self.enterContext(self.Peer(inputs=inputs))
        self.heard, self.before, self.topic = self.peer.heard, {}, next(iter(inputs))
        self.node = self.enterContext(running(*command, stderr=subprocess.PIPE, text=True, **more))
        wait_for(lambda: self.peer.is_connected() and len(self.heard["/diagnostics"]) > 1)
        # A first message that comes in fragments must not be lost.
        self.settle()
        self.peer.send(self.topic, class_of(inputs[self.topic])(
            header=Header(frame_id="x" * 300000)))
        wait_for(lambda: self.count("malformed"))
        self.before = {key: self.count(key) for key in ("received", "malformed", "dropped")}

    def settle(self):
        heard = len(self.heard["/diagnostics"])
        wait_for(lambda: len(self.heard["/diagnostics"]) > heard + 1)

    def feed(self, clouds, **how):
        for cloud in clouds:
            done = len(self.heard["/cairn/odometry"])
            self.peer.send(self.topic, cloud, **how)
            wait_for(lambda: len(self.heard["/cairn/odometry"]) > done)

    def stop(self):
        self.node.terminate()
        said = self.node.communicate()[1]
        self.assertEqual(self.node.returncode, 0, said)
        return said

    def edges(self):
        return {(edge.header.frame_id, edge.child_frame_id)
                for message in self.heard["/tf"] for edge in message.transforms}

    def count(self, key):
        values = {pair.key: pair.value for pair in self.heard["/diagnostics"][-1].status[0].values}
        return int(values[key]) - self.before.get(key, 0)

    def play(self):
        self.feed(CLOUDS)

    def test_maps_as_offline_and_publishes_everything(self):
        self.start("--set", "sensor.mount=0 0 0", "--queue", 1000)
        self.play()
        wait_for(lambda: len(self.heard["/cairn/odometry"]) == len(CLOUDS))
        self.peer.send("/cairn/save", Empty())
        wait_for((self.out / "poses_tum.txt").exists)
        self.assertEqual(len(np.loadtxt(self.out / "poses_tum.txt")), len(CLOUDS))
        wait_for(lambda: all(self.heard[topic] for topic in OUTPUTS)
                 and self.heard["/cairn/loops"][-1].markers[0].points)
        self.stop()
        np.testing.assert_allclose(np.loadtxt(self.out / "poses_tum.txt")[:, 1:4], OFFLINE,
                                   atol=0.05)
        self.assertEqual(self.edges(), {("map", "odom"), ("odom", "base_link")})
        odometry = self.heard["/cairn/odometry"]
        steps = np.linalg.norm(np.diff([position(message) for message in odometry], axis=0), axis=1)
        np.testing.assert_allclose(steps, np.linalg.norm(np.diff(OFFLINE, axis=0), axis=1),
                                   atol=0.1)
        self.assertGreater(np.linalg.eigvalsh(np.reshape(odometry[-1].pose.covariance, (6, 6)))[0],
                           0)
        self.assertAlmostEqual(odometry[-1].twist.twist.linear.x, 4 * steps[-1], delta=0.3)
        np.testing.assert_allclose(position(self.heard["/cairn/pose"][-1]), OFFLINE[-1], atol=0.3)
        self.assertGreater(len(self.heard["/cairn/path"][-1].poses), 100)
        cloud, grid = self.heard["/cairn/cloud"][-1], self.heard["/cairn/obstacles"][-1]
        self.assertIn(50, np.frombuffer(cloud.data, "<u4").reshape(cloud.width, -1)[:, 5])
        self.assertEqual((set(grid.data), len(grid.data)),
                         ({-1, 0, 100}, grid.info.width * grid.info.height))

    def test_nothing_is_published_until_a_late_tf_tells_the_frame(self):
        self.start("--base-frame", "base_link", "--no-map-tf")
        for cloud in CLOUDS[:20]:
            self.peer.send("/points", cloud)
            time.sleep(0.1)
        wait_for(lambda: self.count("received") == 20)
        self.assertEqual(self.heard["/tf"] + self.heard["/cairn/odometry"], [])
        self.assertIn("waiting for /tf_static", self.heard["/diagnostics"][-1].status[0].message)
        self.peer.send("/tf_static", mounting(np.pi / 2))
        wait_for(lambda: len(self.heard["/cairn/odometry"]) == 20)
        np.testing.assert_allclose(position(self.heard["/cairn/odometry"][-1])[:2],
                                   [-OFFLINE[19, 1], OFFLINE[19, 0]], atol=0.3)
        self.assertEqual(self.edges(), {("odom", "base_link")})

    def test_publishes_to_the_root_of_the_fixed_frames_and_follows_the_clock(self):
        self.start(inputs={**INPUTS, "/tf": "tf2_msgs/TFMessage", "/clock": "rosgraph_msgs/Clock"})
        foot = mounting(0, height=0.25)
        foot.transforms[0].header.frame_id = "base_footprint"
        foot.transforms[0].child_frame_id = "base_link"
        self.peer.send("/tf_static", foot)
        self.peer.send("/tf", mounting(0))
        self.peer.send("/clock", Clock(genpy.Time(1234)))
        self.settle()
        self.assertEqual(self.heard["/diagnostics"][-1].header.stamp.secs, 1234)
        self.heard["/tf"].clear()
        self.feed(CLOUDS[:2])
        wait_for(lambda: self.heard["/tf"])
        self.assertEqual(self.edges(), {("map", "odom"), ("odom", "base_footprint")})
        self.assertAlmostEqual(self.heard["/tf"][0].transforms[0].transform.translation.z, -0.25)
        self.assertEqual(self.heard["/cairn/odometry"][0].child_frame_id, "base_link")

    def test_localizes_and_takes_an_initial_pose(self):
        self.start("--map", FOLDER / "offline", "--no-odom-tf")
        wait_for(lambda: self.heard["/cairn/map"])
        whole = self.heard["/cairn/map"][0]
        points = np.frombuffer(whole.data, "<f4").reshape(whole.width, -1)[:, :2]
        self.assertEqual((whole.header.frame_id, whole.width <= 100000), ("map", True))
        self.assertLess(max(np.linalg.norm(points - at, axis=1).min() for at in OFFLINE[:, :2]), 3)
        guess = PoseWithCovarianceStamped()
        guess.pose.pose.position.x, guess.pose.pose.orientation.w = OFFLINE[10, 0] + 1, 1
        self.peer.send("/initialpose", guess)
        self.feed(CLOUDS[10:20])
        wait_for(lambda: len(self.heard["/cairn/pose"]) == 10)
        np.testing.assert_allclose([position(pose) for pose in self.heard["/cairn/pose"][1:]],
                                   OFFLINE[11:20], atol=0.3)
        self.assertEqual(self.edges(), {("map", "odom")})
        self.assertEqual(self.heard["/cairn/odometry"][-1].child_frame_id, "lidar")

    def test_fixes_place_the_map_on_the_earth(self):
        self.start("--gnss-topic", "/fix", inputs={**INPUTS, "/fix": "sensor_msgs/NavSatFix"})
        degree_m = np.array([111319.5, 110574.3])  # Of longitude and latitude at the equator.
        places = [9, 0] + OFFLINE[:20, :2] / degree_m
        for cloud, place, height in zip(CLOUDS, places, OFFLINE[:, 2]):
            fix = NavSatFix(header=cloud.header, altitude=height,
                            position_covariance=[0.01, 0, 0, 0] * 2 + [0.01],
                            position_covariance_type=2, longitude=place[0], latitude=place[1])
            self.peer.send("/fix", fix)
        self.settle()
        self.feed(CLOUDS[:20])
        self.stop()
        found = np.loadtxt(self.out / "poses_geo.csv", delimiter=",", skiprows=1, usecols=(3, 2))
        self.assertLess(np.abs((found - places) * degree_m).max(), 0.3)

    def test_takes_livox_clouds_an_imu_and_another_nodes_odometry(self):
        self.start("--set", "sensor.mount=0 0 0", "--topic", "/livox", "--imu-topic", "/imu",
                   "--odom-topic", "/wheels", "--no-odom-tf",
                   inputs={"/livox": "livox_ros_driver2/CustomMsg", "/imu": "sensor_msgs/Imu",
                           "/wheels": "nav_msgs/Odometry"})
        for i in range(-4, 32):
            imu = stamped(Imu(), i / 16, "lidar")
            imu.linear_acceleration.y, imu.linear_acceleration.z = np.sin(0.2), np.cos(0.2)
            odometry = stamped(Odometry(child_frame_id="base_link"), i / 16, "odom")
            odometry.pose.pose.position.x = 100 + np.interp(i / 4, range(9), OFFLINE[:9, 0])
            odometry.pose.pose.orientation.w = 1
            self.peer.send("/imu", imu)
            self.peer.send("/wheels", odometry)
        self.settle()
        self.feed(map(as_livox, CLOUDS[:6]))
        wait_for(lambda: len(self.heard["/tf"]) == 6)
        np.testing.assert_allclose(position(self.heard["/cairn/odometry"][-1]), OFFLINE[5],
                                   atol=0.1)
        self.assertEqual(self.edges(), {("map", "odom")})
        self.assertAlmostEqual(self.heard["/tf"][-1].transforms[0].transform.translation.x, -100,
                               delta=1.5)
        self.stop()
        self.assertAlmostEqual(np.loadtxt(self.out / "poses_tum.txt")[0, 4], np.sin(0.1),
                               delta=0.02)

    def test_answers_each_reading_of_the_imu_with_a_pose(self):
        def send_imu(time_s):
            imu = stamped(Imu(), time_s, "lidar")
            imu.linear_acceleration.z = 9.81
            self.peer.send("/imu", imu)

        self.start("--set", "sensor.mount=0 0 0", "--imu-topic", "/imu",
                   inputs={**INPUTS, "/imu": "sensor_msgs/Imu"})
        for i in range(-8, 27):
            send_imu(i / 32)
        self.settle()
        self.feed(CLOUDS[:4])
        odometry = self.heard["/cairn/odometry"]
        for i in range(27, 33):
            send_imu(i / 32)
            wait_for(lambda: len(odometry) == i - 22)
            self.assertAlmostEqual(odometry[-1].header.stamp.to_sec(), EPOCH + i / 32, delta=1e-6)
        np.testing.assert_allclose(position(odometry[-1]), OFFLINE[4], atol=0.3)

    def test_saves_only_its_own_poses_when_extending(self):
        self.start("--set", "sensor.mount=0 0 0", "--extend", FOLDER / "offline")
        self.feed(CLOUDS[:5])
        self.peer.send("/cairn/save", Empty())
        wait_for((self.out / "poses_tum.txt").exists)
        self.assertEqual(len(np.loadtxt(self.out / "poses_tum.txt")), 5)

    def test_malformed_and_surplus_clouds_are_counted(self):
        self.start("--set", "sensor.mount=0 0 0", "--queue", 1)
        broken = copy.copy(CLOUDS[0])
        broken.width = 10**6
        self.peer.send("/points", broken)
        wait_for(lambda: self.count("malformed") == 1)
        for cloud in CLOUDS[:80]:
            self.peer.send("/points", cloud)
        wait_for(lambda: self.count("scans") + self.count("dropped") == 80)
        self.assertIn("is cut short", self.stop())
        self.assertEqual(self.summary()["scans"]
                         + self.summary()["dropped"] - self.before["dropped"], 80)
        self.assertEqual(self.heard["/cairn/odometry"][-1].header.stamp.secs,
                         CLOUDS[79].header.stamp.secs)


@needs("cairn-ros1")
class Ros1(Node, ProgramTest):
    Peer = Ros1Peer

    @classmethod
    def setUpClass(cls):
        cls.enterClassContext(ros_master(FOLDER))

    def play(self):
        bag = write_ros1(self.folder / "town.bag", [("/points", cloud) for cloud in CLOUDS])
        subprocess.run(["rosbag", "play", "-q", "--rate=5", "--delay=2", bag], check=True,
                       stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)

    def test_the_launch_file(self):
        self.connect(INPUTS, "roslaunch", "--skip-log-check", "cairn", "cairn.launch",
                     "rviz:=false", f"flags:=--out {self.out} --set sensor.mount=0,0,0",
                     stdout=subprocess.DEVNULL,
                     env=os.environ | {"ROS_PACKAGE_PATH": f"{ROOT / 'ros'}:/usr/share",
                                       "PATH": f"{CAIRN.parent}:{os.environ['PATH']}"})
        try:
            self.feed(CLOUDS[:3])
        finally:
            self.stop()
        self.assertEqual(self.summary()["tracking"], 3)


@needs("cairn-dds-peer")
class Ros2(Node, ProgramTest):
    Peer = Ros2Peer

    def test_takes_both_kinds_of_writer_once_and_lists_itself(self):
        self.start("--set", "sensor.mount=0 0 0")
        small = copy.deepcopy(CLOUDS[:6])  # These fit any socket's buffer.
        for cloud in small:
            cloud.width //= 4
            cloud.data = np.frombuffer(cloud.data, "V20")[::4].tobytes()
        self.feed(small[:3], reliable=False)
        self.peer.send("/points", b"\0\1\0\0 is no cloud")
        self.feed(small[3:])
        self.stop()
        self.assertEqual(self.summary()["scans"], 6)
        self.assertEqual(self.heard["graph"][-1][20:40], b"\1\0\0\0\2\0\0\0/\0\0\0\6\0\0\0cair")
        self.assertEqual(self.peer.reader_types["rt/points"],
                         {"sensor_msgs::msg::dds_::PointCloud2_"})

    def test_says_that_it_leaves(self):
        self.start()
        self.assertEqual(self.peer.left, set())
        self.stop()
        wait_for(lambda: "rt/points" in self.peer.left, 5)  # Its lease lasts for 10 s.

    def test_a_listener_that_stalls_gets_every_cloud(self):
        self.start("--set", "sensor.mount=0 0 0")
        listener = self.enterContext(Ros2Peer(outputs=["/cairn/cloud"], inputs={
            "/unused": "std_msgs/Empty"}))
        clouds = iter(CLOUDS)
        while not listener.heard["/cairn/cloud"]:
            self.feed([next(clouds)])
        stalled = list(itertools.islice(clouds, 15))
        listener.process.send_signal(signal.SIGSTOP)
        try:
            self.feed(stalled)
        finally:
            listener.process.send_signal(signal.SIGCONT)
        times = {round(cloud.header.stamp.to_sec(), 3) for cloud in stalled}
        wait_for(lambda: times <= {round(cloud.header.stamp.to_sec(), 3)
                                   for cloud in listener.heard["/cairn/cloud"]}, 20)

    def test_takes_ros_arguments_and_lists_itself_as_humble_does(self):
        names = {"/points": "/front/cloud", "/tf": "/r1/tf", "/cairn/pose": "/r1/slam/pose",
                 "/tf_static": "/tf_static", "/diagnostics": "/diagnostics"}
        peer = self.enterContext(Ros2Peer(named=lambda topic: names.get(topic, "/r1" + topic)))
        self.connect(INPUTS, CAIRN, "ros2", "--ros-args", "-r", "__ns:=/r1", "-r", "__node:=slam",
                     "-r", "other:points:=x", "-r", "slam:points:=/front/cloud", "--log-level",
                     "info", "--", "--out", self.out, "--set", "sensor.mount=0 0 0", "--ros-args",
                     "--remap", "/tf:=tf", "-r", "cairn/pose:=~/pose", "-p", "use_sim_time:=true",
                     peer=peer, env=os.environ | {"ROS_DISTRO": "humble"})
        self.feed(CLOUDS[:1])
        self.assertEqual(self.heard["graph"][-1][20:48],
                         bytes(8) + b"\1\0\0\0\4\0\0\0/r1\0\5\0\0\0slam")
        self.refuses("no name that ROS 2 allows", "ros2", "--ros-args", "-r", "__ns:=r1")
        self.refuses("no name that ROS 2 allows", "ros2", "--ros-args", "-r", "cairn/pose:=~pose")

    def test_sends_no_listing_of_an_unknown_layout_and_names_a_wrong_type(self):
        peer = self.enterContext(Ros2Peer(inputs={"/points": "sensor_msgs/LaserScan"}))
        self.node = self.enterContext(running(
            CAIRN, "ros2", "--out", self.out, stderr=subprocess.PIPE, text=True,
            env=os.environ | {"ROS_DISTRO": "noetic"}))
        wait_for(lambda: len(peer.heard["/diagnostics"]) > 2)
        self.assertIn("/points has the type sensor_msgs::msg::dds_::LaserScan_", self.stop())
        self.assertEqual((peer.heard["graph"], peer.reader_types["rt/points"]), ([], set()))


if __name__ == "__main__":
    unittest.main(warnings="ignore")  # Those of rospy.
