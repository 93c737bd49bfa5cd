"""What Velodynes and Ousters send from inside a box, and captures of that."""

import json
import struct

import genpy.dynamic
import numpy as np
from messages import EPOCH

HALF_BOX = np.array([9.0, 6.0, 2.0])
HEADER = "std_msgs/Header\nuint32 seq\ntime stamp\nstring frame_id"
TYPES = genpy.dynamic.generate_dynamic("velodyne_msgs/VelodyneScan", f"\n{'=' * 80}\nMSG: ".join([
    "Header header\nVelodynePacket[] packets", HEADER,
    "velodyne_msgs/VelodynePacket\ntime stamp\nuint8[1206] data"]))
TYPES |= genpy.dynamic.generate_dynamic("ouster_ros/PacketMsg", "uint8[] buf")

LASERS = np.arange(32)
# Product id, metres in a step, microseconds in a block; each return's elevation and delay.
VELODYNES = {
    "vlp16": (0x22, 0.002, 110.592, np.where(LASERS % 2, LASERS % 16, LASERS % 16 - 15),
              55.296 * (LASERS // 16) + 2.304 * (LASERS % 16)),
    "hdl32": (0x21, 0.002, 46.08, np.where(LASERS % 2, -10, -30.667) + LASERS * 2 / 3,
              1.152 * LASERS),
}


def to_the_box(directions):
    return 1 / np.abs(directions / HALF_BOX).max(axis=-1)


def off_the_box(points):
    return np.abs((np.abs(points) - HALF_BOX).max(axis=1))


def directions_of(clockwise_deg, elevation_deg):
    azimuth, elevation = np.broadcast_arrays(np.radians(-clockwise_deg), np.radians(elevation_deg))
    return np.stack([np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth),
                     np.sin(elevation)], -1)


def velodyne(model, seconds, dual=False, clock_s=3599.85):
    """Pairs of a time and a packet. It starts at 200 degrees, and turns ten times a second."""
    product, step_m, block_us, elevations, delays_us = VELODYNES[model]
    firings = 6 if dual else 12
    for start_us in np.arange(0, 1e6 * seconds, firings * block_us):
        packet = b""
        for time_us in start_us + block_us * np.arange(firings):
            azimuth = round(20000 + 0.36 * time_us) % 36000
            ranges = to_the_box(directions_of(azimuth / 100 + 0.0036 * delays_us, elevations))
            packet += (1 + dual) * (struct.pack("<2sH", b"\xff\xee", azimuth) + b"".join(
                struct.pack("<HB", round(value / step_m), 77) for value in ranges))
        clock_us = round(1e6 * clock_s + start_us) % 3_600_000_000
        yield EPOCH + start_us / 1e6, packet + struct.pack("<IBB", clock_us, 0x37 + 2 * dual,
                                                           product)


BEAMS = np.linspace(20, -20, 16)
BEAM_AZIMUTHS = np.tile([4.2, 1.4, -1.4, -4.2], 4)
OUSTER_BYTES = {"LEGACY": 12, "RNG19_RFL8_SIG16_NIR16_DUAL": 16, "RNG15_RFL8_NIR8": 4}


def ouster_metadata(profile):
    return json.dumps({
        "beam_intrinsics": {"beam_altitude_angles": BEAMS.tolist(),
                            "beam_azimuth_angles": BEAM_AZIMUTHS.tolist(),
                            "lidar_origin_to_beam_origin_mm": 0},
        "lidar_intrinsics": {
            "lidar_to_sensor_transform": np.diag([-1., -1, 1, 1]).ravel().tolist()},
        "config_params": {"lidar_mode": "512x10", "udp_profile_lidar": profile}})


def ouster(profile, frames):
    """The same, with its IMU at rest. Its clock starts at 100 s."""
    legacy, words = profile == "LEGACY", OUSTER_BYTES[profile] // 4
    for first in range(0, 512 * frames, 16):
        frame = (65535 + first // 512) % 65536
        packet = b"" if legacy else struct.pack("<HH28x", 1, frame)
        for column in range(first, first + 16):
            time_ns = round(1e11 + column * 1e8 / 512)
            ranges = to_the_box(directions_of(180 + column * 360 / 512 + BEAM_AZIMUTHS, BEAMS))
            pixels = np.zeros((16, words), "<u4")
            pixels[:, 0] = np.round(ranges * (125 if words == 1 else 1000))
            packet += struct.pack("<QHH", time_ns, column % 512, frame if legacy else 1)
            packet += bytes(4 * legacy) + pixels.tobytes() + b"\xff" * 4 * legacy
        time = EPOCH + first / 5120
        yield time, packet + bytes(0 if legacy else 32)
        if first % 48 == 0:
            yield time, struct.pack("<3Q6f", 0, 0, time_ns, 0, 0, 1, 0, 0, 0)


def frames_of(number, payload, ip6):
    """Ethernet frames, in fragments of 1,200 bytes and backwards."""
    udp = struct.pack(">4H", 9, 7503 if len(payload) == 48 else 7502, 8 + len(payload), 0) + payload
    for at in reversed(range(0, len(udp), 1200 if len(udp) > 1300 else 1300)):
        piece = udp[at:at + 1200] if len(udp) > 1300 else udp
        more = at + len(piece) < len(udp)
        if ip6:
            yield bytes(12) + struct.pack(">HIHBB15xB16xBxHI", 0x86DD, 6 << 28, 8 + len(piece), 44,
                                          9, 1, 17, at + more, number) + piece
        else:
            yield bytes(12) + struct.pack(">HHHBxHHHBBxx4s4x", 0x8100, 5, 0x800, 0x45,
                                          20 + len(piece), number, more << 13 | at // 8, 9, 17,
                                          bytes([10, 0, 0, 7])) + piece


def write_capture(path, packets, ip6=False):
    """A .pcap or a .pcapng."""
    def block(kind, body):
        body += bytes(-len(body) % 4)
        return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)

    is_new = path.suffix == ".pcapng"
    with open(path, "wb") as file:
        file.write(block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))
                   + block(1, struct.pack("<HxxI", 1, 65535)) if is_new
                   else struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 65535, 1))
        for number, (time, payload) in enumerate(packets):
            for frame in frames_of(number % 65536, payload, ip6):
                stamp = divmod(round(1e6 * time), 1 << 32 if is_new else 10**6)
                record = struct.pack("<4I", *stamp, len(frame), len(frame)) + frame
                file.write(block(6, bytes(4) + record) if is_new else record)
    return path
