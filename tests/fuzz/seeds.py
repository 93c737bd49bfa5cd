"""seeds.py DIR: writes small sound inputs for each fuzz target."""

import struct
import sys
from io import BytesIO
from itertools import islice
from pathlib import Path

import messages as m
import numpy as np
import packets as p
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, PointCloud2, PointField

folders = {name: Path(sys.argv[1], name) for name in ("messages", "clouds", "bags", "packets")}
for folder in folders.values():
    folder.mkdir(parents=True, exist_ok=True)
points = np.arange(16, dtype="<f4").tobytes()
cloud = m.stamped(PointCloud2(height=2, width=2, point_step=16, row_step=32, data=points, fields=[
    PointField(name, 4 * i, 7, 1) for i, name in enumerate("xyzt")]), 0, "lidar")
odometry = Odometry()
odometry.pose.pose.orientation.w = 1
for choice, message in {0: cloud, 1: cloud, 2: Imu(), 3: odometry, 5: m.mounting(1)}.items():
    message.serialize(packed := BytesIO())
    for encoding, data in enumerate([packed.getvalue(), m.to_cdr(message)]):
        (folders["messages"] / f"{choice}-{encoding}").write_bytes(bytes([2 * choice + encoding])
                                                                   + data)

pcd = b"FIELDS x y z time\nSIZE 4 4 4 4\nTYPE F F F F\nCOUNT 1 1 1 1\nWIDTH 4\nHEIGHT 1\nDATA "
ply = b"ply\nformat %s 1.0\nelement vertex 4\n" + b"".join(
    b"property float %c\n" % name for name in b"xyzt") + b"end_header\n"
text, literal = b"1 2 3 4\n" * 4, b"\x1f" + points[:32]
for i, data in enumerate([pcd + b"ascii\n" + text, pcd + b"binary\n" + points,
                          pcd + b"binary_compressed\n" + struct.pack("<II", 66, 64) + literal * 2,
                          ply % b"ascii" + text, ply % b"binary_big_endian" + points]):
    (folders["clouds"] / str(i)).write_bytes(data)

entries = [("/tf_static", m.mounting(1))]
entries += [("/points", cloud), ("/imu", m.stamped(Imu(), 0, "imu"))] * 2
for kind in "none", "lz4", "bz2":
    m.write_ros1(folders["bags"] / kind, entries, kind)
for i, form in enumerate([(), (m.zstd,), (m.lz4,), (None, False)]):
    m.write_mcap(folders["bags"] / f"{i}.mcap", entries, *form)
(folders["bags"] / "sqlite").unlink(missing_ok=True)
m.write_sqlite(folders["bags"] / "sqlite", entries)

for name, sent in [*((name, p.velodyne(name, 1, name == "vlp16")) for name in p.VELODYNES),
                   *((name, p.ouster(name, 1)) for name in p.OUSTER_BYTES)]:
    seed = p.write_capture(folders["packets"] / name, islice(sent, 3), len(name) > 20)
    seed.write_bytes(p.ouster_metadata(name).encode() + b"\0" + seed.read_bytes())
