"""Reads the LAS files that Cairn writes, by the specification alone."""

import struct

import numpy as np


def read_las(path):
    file = path.read_bytes()
    first, _, form, step = struct.unpack_from("<IIBH", file, 96)
    scale, offset, extremes = np.split(np.frombuffer(file, "<f8", 12, 131), [3, 6])
    table = np.frombuffer(file, [("xyz", "<i4", 3), ("intensity", "<u2"), ("flags", "<u2"),
                                 ("class", "u1"), ("rest", "u1", 5), ("time", "<f8"),
                                 ("label", "<u2")], offset=first)
    assert (file[:4], file[24:26], form, step) == (b"LASF", b"\1\4", 6, 32)
    assert struct.unpack_from("<Q", file, 247)[0] == len(table)
    points = table["xyz"] * scale + offset
    np.testing.assert_allclose(extremes, np.c_[points.max(0), points.min(0)].ravel(), rtol=1e-12)
    return points, table
