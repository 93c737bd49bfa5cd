"""Exports to plan and survey with, and refining, importing and editing maps."""

import ctypes.util
import re
import shutil
import sqlite3
import struct
import unittest

import cairn as module
import numpy as np
import open3d
import yaml
from las import read_las
from program import CAIRN, ProgramTest, cairn, figures, module_folder, rows, simulate
from scipy import ndimage
from scipy.spatial import cKDTree

UTM = np.array([456789.0, 5432109.0, 321.0])
HAS_LASZIP = CAIRN.with_name("liblaszip.so.8").exists() or ctypes.util.find_library("laszip")


def setUpModule():
    global TOWN, MAP, CLOUD, TRUTH
    folder = module_folder()
    TOWN = simulate(folder / "town", 1.2, "--cars", 0)
    cairn("run", TOWN, "--out", folder / "out", "--semantics", "labels")
    MAP = folder / "out/map.cairn"
    CLOUD = module.Map(MAP).cloud()
    TRUTH = np.loadtxt(TOWN / "poses.txt")[:, 3::4]


def positions(out):
    return np.loadtxt(out / "poses_tum.txt")[:, 1:4]


def room(x0, x1, y0, y1, z0, z1):
    return [(x0, x1, y0, y1, z0 - 1, z0), (x0 - 1, x0, y0, y1, z0, z1),
            (x1, x1 + 1, y0, y1, z0, z1), (x0, x1, y0 - 1, y0, z0, z1),
            (x0, x1, y1, y1 + 1, z0, z1)]


def walk(folder, boxes, route, carried=(), yaw=0.0):
    """Scans of boxes (x0, x1, y0, y1, z0, z1), of which some move with the sensor."""
    random = np.random.default_rng(1)
    (folder / "velodyne").mkdir(parents=True)
    turn = np.array([[np.cos(yaw), -np.sin(yaw), 0], [np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]])
    for i, at in enumerate(route):
        rays = random.normal(size=(5000, 3)) * [1, 1, 0.4]
        rays /= np.linalg.norm(rays, axis=1)[:, None]
        sides = np.r_[np.reshape(boxes, (-1, 3, 2)) - at[:, None], np.reshape(carried, (-1, 3, 2))]
        a, b = sides[:, :, :1] / rays.T, sides[:, :, 1:] / rays.T
        near, far = np.minimum(a, b).max(1), np.maximum(a, b).min(1)
        reach = np.where((near > 0) & (near <= far), near, 1e3).min(0) + random.normal(0, .01, 5000)
        points = (rays * reach[:, None])[reach < 100] @ turn
        np.c_[points, points[:, 0] * 0].astype("<f4").tofile(folder / f"velodyne/{i:06}.bin")
    cairn("run", folder, "--out", folder / "out", "--semantics", "off")
    return folder / "out", lambda points: (np.atleast_2d(points) - route[0]) @ turn


class Picture:
    def __init__(self, path):
        self.about = yaml.safe_load(path.read_text())
        _, size, _, pixels = path.with_name(self.about["image"]).read_bytes().split(b"\n", 3)
        self.image = np.frombuffer(pixels, "u1").reshape([int(n) for n in size.split()][::-1])[::-1]

    def pixels(self, points):
        return tuple(((points[:, :2] - self.about["origin"][:2]) / 0.1).astype(int).T[::-1])

    def blocked(self, points):
        return ndimage.maximum_filter(self.image == 0, 7)[self.pixels(points)]


def write_ply(path, points):
    path.write_bytes(b"ply\nformat binary_little_endian 1.0\nelement vertex %d\nproperty double x\n"
                     b"property double y\nproperty double z\nend_header\n" % len(points)
                     + points.astype("<f8").tobytes())
    return path


class Nav2(ProgramTest):
    def test_the_carrier_is_gone_and_a_wall_beside_it_stays_closed(self):
        boxes = room(-3, 26, -0.45, 5, 0, 2.6) + [(x, x + .5, 3, 5, 0, 2) for x in (2, 7, 15)]
        route = np.linspace([0, 0, 1.3], [23, 0, 1.3], 90)
        carrier = [(-0.95, -0.65, -0.2, 0.3, -1.3, 0.4), (0.6, 1.0, 0.5, 1.3, -0.9, -0.3)]
        for yaw in np.random.default_rng(2).uniform(0, 6, 2):
            out, in_map = walk(self.folder / str(yaw), boxes, route, carrier, yaw)
            points = module.Map(out).cloud().points
            points = points[(points[:, 2] > -1) & (points[:, 2] < 0.6)]
            self.assertGreater(cKDTree(points[:, :2]).query(in_map(route)[:, :2])[0].min(), 0.3)
            self.assertGreater(cKDTree(points).query(in_map(route + [0, 1, -0.5]))[0].min(), 0.5)
            cairn("export", out, out / "nav2.yaml")
            picture = Picture(out / "nav2.yaml")
            self.assertFalse(picture.blocked(in_map(route[2:] + [0, 0.3, 0])).any())
            is_open = np.pad(picture.image != 0, (0, 1), constant_values=True)
            # The carrier hides a corner behind the start.
            is_open[picture.pixels(in_map(np.linspace([0, -0.45, 0], [0, 5, 0], 999)))] = False
            spaces = ndimage.label(is_open)[0]
            on_route = set(spaces[picture.pixels(in_map(route[2:]))])
            self.assertEqual(len(on_route), 1)
            self.assertFalse(on_route & {0, spaces[-1, -1]})

    def test_each_level_has_its_own_picture(self):
        lower_crate, upper_crate = (4, 5, 2, 3, 0, 1.5), (-5, -4, 2, 3, 3.2, 4.7)
        boxes = room(-22, 30, -7, 8, 0, 7) + [(-22, 16, -7, 8, 3, 3.2), lower_crate, upper_crate]
        boxes += [(x, x + 1, -7, -5, 0, 7) for x in (-15, -7, 3, 9, 20)]
        corners = np.array([[-18, 0, 1.2], [18, 0, 1.2], [24, 0, 2.8], [18, 0, 4.4], [-18, 0, 4.4]])
        # It slows down at each corner.
        route = np.concatenate([a + (b - a) * (1 - np.cos(np.linspace(0, np.pi, n)))[1:, None] / 2
                                for a, b, n in zip(corners, corners[1:], (60, 20, 20, 60))])
        out, in_map = walk(self.folder, boxes, route)
        self.assertIn("a-level1.pgm", cairn("export", out, out / "a.yaml").stderr)
        self.assertEqual(len(list(out.glob("a*"))), 4)
        crates = in_map([[4.5, 2, 0], [-4.5, 2, 0]])
        for name, expected in ("a", [True, False]), ("a-level1", [False, True]):
            picture = Picture(out / f"{name}.yaml")
            self.assertEqual(list(picture.blocked(crates)), expected)
            self.assertFalse(picture.blocked(in_map(route[10:40])).any())
        for name in "a.yaml", "a.pgm":
            (out / name).unlink()
        self.refuses("a-level1.yaml: exists", "export", out, out / "a.yaml")

    def test_a_region_crops_the_picture(self):
        cairn("export", MAP, self.folder / "a.yaml", "--region", "0.05 -4.95 19.95 4.95")
        self.assertEqual(Picture(self.folder / "a.yaml").image.shape, (100, 200))


class Export(ProgramTest):
    def test_las_holds_the_cloud_with_asprs_classes(self):
        cairn("export", MAP, self.folder / "a.LAS")
        points, table = read_las(self.folder / "a.LAS")
        np.testing.assert_allclose(points, CLOUD.points, atol=6e-4)
        np.testing.assert_array_equal(table["label"], CLOUD.labels)
        np.testing.assert_allclose(table["intensity"] / 65535, CLOUD.intensities, atol=1e-4)
        self.assertLessEqual({(40, 2), (50, 6), (70, 5), (80, 1)},
                             set(zip(table["label"], table["class"])))

    def test_classes_and_a_region_choose_points(self):
        module.Map(MAP).export(self.folder / "a.las", classes=["Building", 81],
                               region=[-20, -30, 0, 60, 30, 5])
        inside = ((CLOUD.points >= [-20, -30, 0]) & (CLOUD.points <= [60, 30, 5])).all(1)
        chosen = CLOUD.points[inside & np.isin(CLOUD.labels, [50, 80])]
        np.testing.assert_allclose(read_las(self.folder / "a.las")[0], chosen, atol=6e-4)
        export = ("export", MAP, self.folder / "b.ply")
        self.refuses("no class 'cow'; it has .*building", *export, "--classes", "fence,cow")
        self.refuses("lesser corner first", *export, "--region", "5 5 0 0")
        self.refuses("nothing of the map", *export, "--region", "900 900 999 999")
        self.assertEqual([path.name for path in self.folder.iterdir()], ["a.las"])

    def test_every_point_of_the_recording_is_deskewed_and_placed(self):
        cairn("export", MAP, self.folder / "a.las", "--from", TOWN)
        points, table = read_las(self.folder / "a.las")
        recorded = sum(path.stat().st_size for path in TOWN.glob("velodyne/*")) / 16
        self.assertAlmostEqual(len(points) / recorded, 1, delta=0.02)
        self.assertAlmostEqual(table["time"].max(), np.loadtxt(TOWN / "times.txt")[-1], delta=0.3)
        # A sweep lasts over 2 m here, so without deskewing the walls would not meet the map's.
        walls = points[table["label"] == 50][::50]
        self.assertLess(np.percentile(cKDTree(CLOUD.points).query(walls)[0], 95), 0.2)

    def test_a_mesh_lies_on_the_points_and_faces_the_sensor(self):
        cairn("export", MAP, self.folder / "a.ply", "--mesh", "--voxel", 0.4)
        mesh = open3d.io.read_triangle_mesh(str(self.folder / "a.ply")).compute_triangle_normals()
        vertices, triangles = np.asarray(mesh.vertices), np.asarray(mesh.triangles)
        self.assertLess(np.percentile(cKDTree(CLOUD.points).query(vertices[::20])[0], 75), 0.4)
        beneath = cKDTree(positions(MAP.parent)).query(vertices[triangles[:, 0]])[0] < 2.3
        self.assertGreater(beneath.sum(), 5000)
        self.assertGreater(np.mean(np.asarray(mesh.triangle_normals)[beneath, 2] > 0.9), 0.95)
        self.assertIn((0xE8, 0xA1, 0x3A),
                      set(map(tuple, np.round(255 * np.asarray(mesh.vertex_colors)))))
        self.refuses("must end in .ply", "export", MAP, self.folder / "a.las", "--mesh")


class Refine(ProgramTest):
    def test_poses_that_were_shaken_come_back_on_any_number_of_threads(self):
        cairn("run", TOWN, "--out", shaken := self.folder / "shaken", "--scans", ":40")
        random = np.random.default_rng(1)
        with sqlite3.connect(shaken / "map.cairn") as file:
            for scan, pose in file.execute("SELECT id, odom_from_scan FROM scans").fetchall():
                moved = np.frombuffer(pose) + np.r_[random.normal(0, 0.02, 3), 0, 0, 0, 0]
                file.execute("UPDATE scans SET odom_from_scan = ? WHERE id = ?",
                             (moved.tobytes(), scan))
        file.close()
        cairn("refine", shaken, TOWN, "--out", self.out, "--threads", 1)
        # The steps were 28 mm off.
        self.assertLess(np.std(np.diff(positions(self.out) - TRUTH[:40], axis=0)), 0.012)
        module.refine(shaken, module.Recording(TOWN), self.folder / "again.cairn")
        self.assertEqual((self.folder / "again.cairn").read_bytes(),
                         (self.out / "map.cairn").read_bytes())

    def test_the_refined_map_is_a_whole_map(self):
        cairn("refine", MAP, TOWN, "--out", self.out)
        self.assertEqual(*({path.name for path in out.iterdir()} for out in (self.out, MAP.parent)))
        old, new = figures("info", MAP), figures("info", self.out)
        for key in "scans", "nodes", "loops", "cells":
            self.assertAlmostEqual(new[key] / old[key], 1, delta=0.05, msg=key)
        self.assertAlmostEqual(len(module.Map(self.out).cloud().points) / len(CLOUD.points), 1,
                               delta=0.05)
        cairn("localize", self.out, TOWN, "--out", self.folder / "found", "--scans", "50:60")
        np.testing.assert_allclose(positions(self.folder / "found")[-1], positions(self.out)[59],
                                   atol=0.15)

    def test_a_map_far_from_its_origin_is_refined_as_well(self):
        cairn("run", TOWN, "--out", near := self.folder / "near", "--scans", ":12")
        cairn("edit", near, "--out", far := self.folder / "far", "--move", "456000 5432000 0")
        for folder in near, far:
            cairn("refine", folder, TOWN, "--out", folder / "r")
        means = module.Map(far / "r").cells(origin=[456000, 5432000, 0])[0]
        self.assertLess(np.median(cKDTree(module.Map(near / "r").cells()[0]).query(means)[0]), 0.01)

    def test_another_recording_is_refused(self):
        cairn("run", TOWN, "--out", self.out, "--scans", ":12")
        other = simulate(self.folder / "other", 0.2, "--seed", 5)
        refine = ("--out", self.folder / "refined")
        self.refuses("the scans show other things", "refine", self.out, other, *refine)
        self.refuses("it has 12 scans, and the recording 5", "refine", self.out, TOWN, *refine,
                     "--scans", ":5")
        self.refuses("its scan 0 is at", "export", self.out, self.folder / "refined/a.las",
                     "--from", TOWN, "--scans", "5:")
        self.assertEqual(list((self.folder / "refined").iterdir()), [])


class Import(ProgramTest):
    def test_a_cloud_in_utm_is_localized_in_extended_and_exported(self):
        cairn("import", write_ply(self.folder / "a.ply", CLOUD.points + UTM), "--out", self.out)
        expected = positions(MAP.parent) + UTM
        cairn("localize", self.out, TOWN, "--out", found := self.folder / "found", "--scans=40:60")
        self.assertEqual({row["state"] for row in rows(found / "status.csv")[10:]}, {"tracking"})
        np.testing.assert_allclose(positions(found)[10:], expected[50:60], atol=0.2, rtol=0)
        cairn("run", TOWN, "--extend", self.out, "--out", more := self.folder / "more",
              "--scans", "20:60")
        np.testing.assert_allclose(positions(more), expected[20:60], atol=0.3, rtol=0)
        cairn("export", self.out, self.folder / "b.ply")
        back = np.asarray(open3d.io.read_point_cloud(str(self.folder / "b.ply")).points) - UTM
        self.assertGreater(len(back), 0.95 * len(CLOUD.points))
        self.assertLess(cKDTree(CLOUD.points).query(back[::20])[0].max(), 0.005)
        np.testing.assert_allclose(module.Map(self.out).cloud(origin=UTM).points, back, atol=1e-4)

    def test_every_form_of_a_cloud_gives_the_same_map(self):
        part = CLOUD.points[np.linalg.norm(CLOUD.points, axis=1) < 12]
        cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(np.round(part * 8) / 8))
        maps = set()
        for name, how in {"a.pcd": {}, "b.pcd": {"compressed": True}, "c.ply": {},
                          "d.pcd": {"write_ascii": True}, "e.ply": {"write_ascii": True}}.items():
            open3d.io.write_point_cloud(str(path := self.folder / name), cloud, **how)
            module.import_cloud(path, path.with_suffix(".cairn"))
            maps.add(path.with_suffix(".cairn").read_bytes())
            path.write_bytes(path.read_bytes()[:path.stat().st_size // 2])
            self.refuses(f"{name}: .*(cut short|lacks a number)", "import", path, "--out", self.out)
        self.assertEqual(len(maps), 1)

    @unittest.skipUnless(HAS_LASZIP, "LASzip is not installed")
    def test_laz_and_a_crs_come_back(self):
        cairn("export", MAP, las := self.folder / "a.las", "--region", "-10 -10 10 10")
        file, wkt = bytearray(las.read_bytes()), b'PROJCS["A site\'s own"]\0'
        struct.pack_into("<QI", file, 235, len(file), 1)
        record = struct.pack("<H16sHQ32x", 0, b"LASF_Projection", 2112, len(wkt))
        las.write_bytes(file + record + wkt)
        cairn("import", las, "--out", self.out)
        cairn("export", self.out, laz := self.folder / "a.laz")
        self.assertLess(laz.stat().st_size, len(file) / 3)
        cairn("import", laz, "--out", self.out, "--overwrite")
        cairn("export", self.out, las, "--overwrite")
        self.assertIn(wkt, las.read_bytes())
        self.assertLess(cKDTree(CLOUD.points).query(read_las(las)[0])[0].max(), 0.01)
        las.write_bytes(las.read_bytes().replace(b"site's own", b"US 12 foot"))
        self.refuses("a.las: has a CRS in feet", "import", las, "--out", self.folder / "b")
        laz.write_bytes(laz.read_bytes()[:5000])
        self.refuses("a.laz: is damaged or cut short", "import", laz, "--out", self.folder / "b")
        self.assertEqual(list(self.folder.glob("*.partial")), [])

    def test_bad_clouds_are_refused_and_harm_nothing(self):
        shutil.copytree(MAP.parent, self.out)
        (self.folder / "empty.las").touch()
        for cause, path in {
                "is empty": self.folder / "empty.las", "must end in": TOWN / "times.txt",
                "has no points": write_ply(self.folder / "a.ply", np.zeros((0, 3))),
                "not in degrees": write_ply(self.folder / "b.ply", CLOUD.points * [1e-5, 1e-5, 1]),
                "must be in metres": write_ply(self.folder / "c.ply", 1e3 * (CLOUD.points + UTM)),
        }.items():
            self.refuses(re.escape(path.name) + ".*" + cause, "import", path, "--out", self.out,
                         "--overwrite")
        self.assertEqual((self.out / "map.cairn").read_bytes(), MAP.read_bytes())


class Edit(ProgramTest):
    def test_a_loop_is_removed_and_added(self):
        loops = [(int(row["query"]), int(row["match"])) for row in rows(MAP.parent / "loops.csv")]
        cairn("edit", MAP, "--out", self.out, *(f"--remove-loop={a},{b}" for a, b in loops))
        cairn("run", TOWN, "--out", alone := self.folder / "alone", "--semantics", "labels",
              "--no-loops")
        self.assertEqual(rows(self.out / "loops.csv"), [])
        np.testing.assert_allclose(positions(self.out), positions(alone), atol=0.02)
        back = module.edit(self.out, self.folder / "back.cairn", add_loops=loops)
        self.assertEqual([(loop.query, loop.match) for loop in back.loops], loops)
        last = len(TRUTH) - 3
        again = int(np.linalg.norm(TRUTH[:40] - TRUTH[last], axis=1).argmin())
        result = module.edit(alone, self.folder / "closed.cairn", add_loops=[(again, last)])
        (loop,) = result.loops
        self.assertAlmostEqual(np.linalg.norm(loop.match_from_query[:3, 3]),
                               np.linalg.norm(TRUTH[loop.query] - TRUTH[loop.match]), delta=0.1)
        edit = ("edit", alone, "--out", self.folder / "refused")
        self.refuses("do not show the same place", *edit, "--add-loop", "10,60")
        self.refuses("no scan 9999", *edit, "--add-loop", "10,9999")
        self.refuses("no loop between scans 3 and 4", *edit, "--remove-loop", "3,4")
        self.refuses("'3' is no loop", *edit, "--remove-loop", "3")

    def test_a_moved_map_is_levelled_and_localized_in(self):
        cairn("edit", MAP, "--out", tilted := self.folder / "tilted", "--move", "5e5 4e6 9 15 0 0")
        self.assertGreater(np.ptp(positions(tilted)[:, 2]), 10)
        cairn("edit", tilted, "--out", self.out, "--level")
        np.testing.assert_allclose(positions(self.out) - [5e5, 4e6, 9], TRUTH, atol=1)
        cairn("localize", self.out, TOWN, "--out", self.folder / "found", "--scans", "50:60")
        np.testing.assert_allclose(positions(self.folder / "found")[-1], positions(self.out)[59],
                                   atol=0.15, rtol=0)

    def test_a_cropped_map_holds_its_region_alone(self):
        before = MAP.read_bytes()
        cairn("edit", MAP, "--out", self.out, "--crop", "-30 -30 60 25")
        cropped = module.Map(self.out)
        for points in cropped.cloud().points, cropped.cells()[0]:
            self.assertTrue(((points[:, :2] > -30.01) & (points[:, :2] < [60.01, 25.01])).all())
        inside = ((CLOUD.points[:, :2] > -30) & (CLOUD.points[:, :2] < [60, 25])).all(1)
        self.assertAlmostEqual(len(cropped.cloud().points) / inside.sum(), 1, delta=0.03)
        cairn("localize", self.out, TOWN, "--out", self.folder / "found", "--scans", "2:10")
        self.assertEqual(rows(self.folder / "found/status.csv")[-1]["state"], "tracking")
        self.refuses("nothing of the map", "edit", MAP, "--out", self.folder / "none",
                     "--crop", "900 900 999 999")
        self.assertEqual(MAP.read_bytes(), before)


if __name__ == "__main__":
    unittest.main()
