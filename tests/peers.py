"""The other side of a live node, on loopback: a ROS 1 master with rospy, or Fast DDS."""

import collections
import contextlib
import os
import socket
import struct
import subprocess
import threading
import time

import rosgraph
import rospy
from messages import class_of, from_cdr, to_cdr
from program import CAIRN

INPUTS = {"/points": "sensor_msgs/PointCloud2", "/tf_static": "tf2_msgs/TFMessage",
          "/initialpose": "geometry_msgs/PoseWithCovarianceStamped",
          "/cairn/save": "std_msgs/Empty"}
OUTPUTS = {"/cairn/odometry": "nav_msgs/Odometry", "/tf": "tf2_msgs/TFMessage",
           "/cairn/pose": "geometry_msgs/PoseWithCovarianceStamped",
           "/cairn/cloud": "sensor_msgs/PointCloud2", "/cairn/path": "nav_msgs/Path",
           "/cairn/loops": "visualization_msgs/MarkerArray",
           "/cairn/obstacles": "nav_msgs/OccupancyGrid", "/cairn/map": "sensor_msgs/PointCloud2",
           "/diagnostics": "diagnostic_msgs/DiagnosticArray"}


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {seconds} s in vain")
        time.sleep(0.005)


@contextlib.contextmanager
def running(*words, **more):
    with subprocess.Popen(list(map(str, words)), **more) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def ros_master(home):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    os.environ.pop("ROS_HOSTNAME", None)
    os.environ.update(ROS_MASTER_URI=f"http://127.0.0.1:{port}", ROS_IP="127.0.0.1",
                      ROS_HOME=str(home))
    with running("rosmaster", "--core", "-p", port):
        wait_for(rosgraph.is_master_online)
        rospy.init_node("peer", argv=[], disable_signals=True, disable_rosout=True)
        yield
        rospy.signal_shutdown("done")


class Ros1Peer(contextlib.AbstractContextManager):
    """Needs a ros_master."""

    command = "ros1"

    def __init__(self, outputs=OUTPUTS, inputs=INPUTS):
        self.heard = collections.defaultdict(list)
        self.writers = {topic: rospy.Publisher(topic, class_of(kind), queue_size=1000)
                        for topic, kind in inputs.items()}
        self.readers = [rospy.Subscriber(topic, class_of(OUTPUTS[topic]),
                                         self.heard[topic].append)
                        for topic in outputs]

    def is_connected(self):
        return all(end.get_num_connections() for end in [*self.writers.values(), *self.readers])

    def send(self, topic, message):
        self.writers[topic].publish(message)

    def __exit__(self, *_):
        for end in [*self.writers.values(), *self.readers]:
            end.unregister()


class Ros2Peer(contextlib.AbstractContextManager):
    command = "ros2"

    def __init__(self, outputs=OUTPUTS, inputs=INPUTS, named=lambda topic: topic):
        """`named` gives the name that a topic has on the wire."""
        os.environ.pop("CYCLONEDDS_URI", None)
        os.environ.update(ROS_LOCALHOST_ONLY="1", ROS_DOMAIN_ID=str(1 + os.getpid() % 100),
                          ROS_DISTRO="jazzy")
        self.heard, self.matched = collections.defaultdict(list), set()
        self.reader_types = collections.defaultdict(set)  # Of all readers of a topic.
        self.left = set()  # The topics that a reader has left.
        self.ends = [("pub", topic, "latched" if topic == "/tf_static" else "reliable")
                     for topic in inputs]
        self.ends.append(("pub", next(iter(inputs)), "best"))
        self.ends += [("sub", topic, "latched" if topic == "/cairn/map" else "reliable")
                      for topic in outputs]
        words = [os.environ["ROS_DOMAIN_ID"]]
        for way, topic, kind in self.ends:
            words += [way, "rt" + named(topic),
                      (inputs | OUTPUTS)[topic].replace("/", "::msg::dds_::") + "_", kind]
        words += ["sub", "ros_discovery_info",
                  "rmw_dds_common::msg::dds_::ParticipantEntitiesInfo_", "latched"]
        self.process = subprocess.Popen([CAIRN.with_name("cairn-dds-peer"), *words],
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.listener = threading.Thread(target=self.listen)
        self.listener.start()

    def listen(self):
        while head := self.process.stdout.read(8):
            number, size = struct.unpack("<II", head)
            data = self.process.stdout.read(size)
            if number == 0xFFFFFFFF:
                topic, kind = data.decode().split()
                if kind == "gone":
                    self.left.add(topic)
                else:
                    self.reader_types[topic].add(kind)
                continue
            self.matched.add(number)
            if data and number == len(self.ends):
                self.heard["graph"].append(data)
            elif data:
                topic = self.ends[number][1]
                self.heard[topic].append(from_cdr(OUTPUTS[topic], data))

    def is_connected(self):
        return self.matched >= set(range(len(self.ends)))

    def send(self, topic, message, reliable=True):
        data = message if isinstance(message, bytes) else to_cdr(message)
        data += bytes(-len(data) % 4)
        number = next(i for i, (way, name, kind) in enumerate(self.ends)
                      if (way, name, kind != "best") == ("pub", topic, reliable))
        self.process.stdin.write(struct.pack("<II", number, len(data)) + data)
        self.process.stdin.flush()

    def __exit__(self, *_):
        self.process.stdin.close()
        self.process.wait()
        self.listener.join()
        self.process.stdout.close()
