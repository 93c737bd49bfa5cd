"""map_recording.py INPUT MAP: maps a recording, and finds its last scans in that map again."""

import sys

import cairn

recording = cairn.Recording(sys.argv[1])
with cairn.Slam(sys.argv[2]) as slam:
    for scan in recording:
        slam.add(scan)  # An array of N x 3 will do as well.
    print("ends at", slam.finish().poses[-1, :3, 3])

localizer = cairn.Slam.localize(sys.argv[2])
for index in range(-3, 0):
    found = localizer.add(recording[index])
print(found.state, "at", found.map_from_scan[:3, 3])
print(len(cairn.Map(sys.argv[2]).cloud(voxel=0.5).points), "points")
