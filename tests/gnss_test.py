"""Fixes place a map on the Earth, from every kind of input, and bad ones harm nothing."""

import json
import shutil
import unittest

import numpy as np
from cairn import Recording, Scan, Slam
from las import read_las
from messages import clouds_of, mounting, stamped, write_ros1, write_sqlite
from program import ProgramTest, cairn, module_folder, rows, simulate
from scipy.spatial import cKDTree
from sensor_msgs.msg import NavSatFix

# Beside the 180th meridian, which the route crosses.
ORIGIN = np.array([-16.8, 179.9998, 40])
DEGREE_M = np.array([110666.6, 106598.1, 1])  # Of latitude and longitude there.
FLAGS = ["--overwrite", "--semantics", "off"]


def setUpModule():
    global TOWN, TIMES, POSES
    TOWN = simulate(module_folder() / "town", 0.4)
    TIMES = np.loadtxt(TOWN / "times.txt")
    POSES = np.loadtxt(TOWN / "poses.txt").reshape(-1, 3, 4)


def geodetic(antenna=(0, 0, 0), poses=None):
    """Of a point on the rig at each scan. The map's x is 130 degrees from east."""
    x, y, z = ((POSES if poses is None else poses) @ [*antenna, 1]).T
    flat = (x + 1j * y) * np.exp(1j * np.radians(130))
    places = ORIGIN + np.c_[flat.imag, flat.real, z] / DEGREE_M
    places[:, 1] = (places[:, 1] + 180) % 360 - 180
    return places


def places_of(found):
    return np.array([[float(row[key]) for key in ("lat", "lon", "alt")] for row in found])


def apart_m(a, b):
    gap = a - b
    gap[:, 1] = (gap[:, 1] + 180) % 360 - 180
    return np.linalg.norm(gap * DEGREE_M, axis=1)


class Fixes(ProgramTest):
    def write(self, places, sigma_m=0.1, header="time_s,lat,lon,alt,sigma_m", separator=","):
        path = self.folder / "gnss.csv"
        np.savetxt(path, np.c_[TIMES, places, np.full(len(places), sigma_m)], "%.9f", separator,
                   header=header, comments="")
        return path

    def error_m(self, out=None):
        found = rows((out or self.out) / "poses_geo.csv")
        self.assertGreater(len(found), 0.9 * len(TIMES))
        return apart_m(places_of(found), geodetic()[[int(row["scan"]) for row in found]]).max()

    def test_outliers_an_outage_and_a_lever_arm(self):
        places = geodetic([-1, 0.5, 1])
        places[8:16, 0] += 25 / DEGREE_M[0]
        places[24:29] = 0
        (self.folder / "lidar_from_gnss.txt").write_text("1 0 0 -1\n0 1 0 0.5\n0 0 1 1\n")
        fixes = self.write(places, header="Time_s;LAT;LON;alt;sigma_m", separator=";")
        said = cairn("run", TOWN, "--gnss", fixes, "--out", self.out, *FLAGS).stderr
        self.assertIn("5 rows at 0, 0", said)
        self.assertLess(self.error_m(), 0.3)
        self.assertEqual(self.summary()["gnss"]["fixes"] - self.summary()["gnss"]["used"], 2)
        np.testing.assert_allclose(np.loadtxt(self.out / "poses_tum.txt")[0, 1:4], 0, atol=1e-6)

        # The map keeps its place on the Earth.
        for command in ("localize", self.out, TOWN, "--semantics", "off"), ("merge", self.out,
                                                                            self.out):
            cairn(*command, "--out", self.folder / command[0])
            self.assertTrue((self.folder / command[0] / "poses_geo.csv").exists())
        self.assertLess(self.error_m(self.folder / "localize"), 0.3)

    def test_a_walk_with_noisy_fixes_and_half_a_minute_of_wrong_ones(self):
        walk = self.folder / "walk"
        cairn("simulate", "--out", walk, "--block", 75, "--laps", 1.05, "--speed", 1.4, "--rate", 2,
              "--sway", 3, "--cars", 0, "--sensor", "vlp16", "--sweep", 0)
        times = np.loadtxt(walk / "times.txt")
        truth = geodetic(poses=np.loadtxt(walk / "poses.txt").reshape(-1, 3, 4))
        places = truth + np.random.default_rng(0).normal(size=truth.shape) / DEGREE_M
        places[np.abs(times - 70) < 15, 0] += 25 / DEGREE_M[0]
        np.savetxt(walk / "gnss.csv", np.c_[times, places, np.ones(len(times))][::2], "%.9f", ",")
        cairn("run", walk, "--out", self.out, *FLAGS)
        error_m = apart_m(places_of(rows(self.out / "poses_geo.csv")), truth).max()
        print(f"The walk's worst error is {error_m:.2f} m")
        self.assertLess(error_m, 0.7)

    def test_python_gives_fixes_with_its_scans(self):
        slam = Slam(options={"semantics": "off"})
        for scan, time, place in zip(Recording(TOWN), TIMES, geodetic([0, 0, 1])):
            slam.add(Scan(scan.points, time, point_times=scan.point_times,
                          gnss=[[time, *place, 0.1, 0, 0, 1]]))
        found = np.array([scan.geodetic for scan in slam.finish().scans])
        self.assertLess(apart_m(found, geodetic()).max(), 0.3)

    def test_a_las_is_in_the_utm_zone_of_the_start(self):
        cairn("run", TOWN, "--out", self.out, *FLAGS)
        cairn("export", self.out, self.folder / "plain.las")
        cairn("run", TOWN, "--gnss", self.write(geodetic()), "--out", self.out, *FLAGS)
        cairn("export", self.out, self.folder / "placed.las")
        self.assertNotIn(b"PROJCS", (self.folder / "plain.las").read_bytes())
        self.assertIn(b'AUTHORITY["EPSG","32760"]]', (self.folder / "placed.las").read_bytes())
        plain, placed = (read_las(self.folder / f"{name}.las")[0] for name in ("plain", "placed"))
        # The grid's north is turned there, and its scale not 1. The figures are PROJ's.
        flat = (plain[:, 0] + 1j * plain[:, 1]) * 1.00087 * np.exp(1j * np.radians(130 - 0.868))
        expected = np.c_[flat.real, flat.imag, plain[:, 2]] + [819767.68, 8140148.69, ORIGIN[2]]
        self.assertLess(np.median(cKDTree(expected).query(placed[::50])[0]), 0.1)
        np.testing.assert_allclose(placed.mean(axis=0), expected.mean(axis=0), atol=0.3, rtol=0)

    def test_objects_lie_on_the_globe(self):
        flags = "--out", self.out, "--overwrite", "--semantics", "labels"
        cairn("run", TOWN, *flags)
        self.refuses("georeferenced", "export", self.out, self.folder / "objects.geojson")
        cairn("run", TOWN, "--gnss", self.write(geodetic()), *flags)
        for ending in "csv", "geojson":
            cairn("export", self.out, self.folder / f"objects.{ending}")
        listed = rows(self.folder / "objects.csv")
        features = json.loads((self.folder / "objects.geojson").read_text())["features"]
        self.assertEqual({row["class"] for row in listed}, {"pole", "sign", "tree", "vehicle"})
        self.assertEqual(len(features), len(listed))
        for row, feature in zip(listed, features):
            flat = complex(float(row["x"]), float(row["y"])) * np.exp(1j * np.radians(130))
            longitude, latitude, _ = feature["geometry"]["coordinates"]
            gap = np.array([latitude, longitude % 360]) - ORIGIN[:2]
            np.testing.assert_allclose(gap * DEGREE_M[:2], [flat.imag, flat.real], atol=0.5)
            turn = feature["properties"]["bearing_deg"] + np.degrees(float(row["yaw"])) + 40
            self.assertAlmostEqual((turn + 90) % 180, 90, delta=1)

    def test_bags_with_the_antenna_in_tf(self):
        entries = [("/tf_static", mounting(0))]
        entries += [("/points", cloud) for cloud in clouds_of(TOWN)]
        for i, (time, place) in enumerate(zip(TIMES, geodetic([0, 0, -1.75]))):
            fix = stamped(NavSatFix(position_covariance_type=2), time, "base_link")
            fix.latitude, fix.longitude, fix.altitude = place
            fix.position_covariance = (0.01 * np.eye(3)).ravel().tolist()
            if i < 3:
                fix.status.status, fix.altitude = -1, 0
            entries.append(("/fix", fix))
        for bag in write_ros1(self.folder / "a.bag", entries), write_sqlite(self.folder / "b.db3",
                                                                            entries):
            self.assertIn("3 of", cairn("run", bag, "--out", self.out, *FLAGS).stderr)
            self.assertLess(self.error_m(), 0.3)
            self.assertEqual(self.summary()["gnss"]["fixes"], self.summary()["gnss"]["used"])
        cairn("run", bag, "--gnss-topic", "none", "--scans", ":3", "--out", self.out, *FLAGS)
        self.assertFalse((self.out / "poses_geo.csv").exists())

    def test_kitti_raw(self):
        drive = self.folder / "drive"
        shutil.copytree(TOWN / "velodyne", drive / "velodyne_points/data")
        (drive / "oxts/data").mkdir(parents=True)
        (self.folder / "calib_imu_to_velo.txt").write_text("R: 1 0 0 0 1 0 0 0 1\nT: -0.8 0.3 -0.8")
        for folder in "oxts", "velodyne_points":
            (drive / folder / "timestamps.txt").write_text(
                "".join(f"2011-09-26 13:02:{time:012.9f}\n" for time in TIMES))
        for i, place in enumerate(geodetic([-0.8, 0.3, -0.8])):
            np.savetxt(drive / f"oxts/data/{i:010}.txt", [[*place, *[0] * 20, 0.1, *[0] * 6]])
        cairn("run", drive, "--out", self.out, *FLAGS)
        self.assertLess(self.error_m(), 0.5)

    def test_fixes_of_another_route_leave_the_map_alone(self):
        cairn("run", TOWN, "--out", self.folder / "plain", *FLAGS)
        places = geodetic()
        places[:, 0] = ORIGIN[0] + 3 * (places[:, 0] - ORIGIN[0])
        said = cairn("run", TOWN, "--gnss", self.write(places), "--out", self.out, *FLAGS).stderr
        self.assertIn("swapped", said)
        self.assertFalse((self.out / "poses_geo.csv").exists())
        np.testing.assert_allclose(np.loadtxt(self.out / "poses_tum.txt"),
                                   np.loadtxt(self.folder / "plain/poses_tum.txt"), atol=1e-4)

    def test_refusals(self):
        for cause, places, sigma_m in (("swapped", geodetic()[:, [1, 0, 2]], 1),
                                       ("has no fix", 0 * geodetic(), 1),
                                       ("standard deviation", geodetic(), 0)):
            self.refuses(cause, "run", TOWN, "--gnss", self.write(places, sigma_m), "--out",
                         self.out)


if __name__ == "__main__":
    unittest.main()
