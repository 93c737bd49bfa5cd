"""Colour and depth, from a simulated camera."""

import shutil
import unittest

import messages as m
import numpy as np
from geometry_msgs.msg import TransformStamped
from PIL import Image
from program import ProgramTest, cairn, figures, module_folder, needs
from sensor_msgs import msg

ROW = [("position", "<f4", 3), ("intensity", "<f4"), ("rgb", "u1", 3), ("label", "<i4")]
GREY = [128, 128, 128]


def setUpModule():
    global DRIVE, RESULT
    folder = module_folder()
    DRIVE, RESULT = folder / "drive", folder / "result"
    cairn("simulate", "--out", DRIVE, "--scenery", "suburb", "--laps", 0.025, "--speed", 8,
          "--sensor", "hdl32", "--camera", "--seed", 3)
    cairn("run", DRIVE, "--out", RESULT, "--semantics", "labels")


def vertices(path, row=ROW):
    header, data = path.read_bytes().split(b"end_header\n", 1)
    return np.frombuffer(data, row, int(header.split(b"element vertex")[1].split()[0]))


def depth_error(sequence, out, keep=lambda points: slice(None)):
    """The mean of |error| / depth at the lidar's points within 50 m."""
    lines = dict(line.split(":") for line in (sequence / "calib.txt").read_text().splitlines())
    p2, tr = (np.array(lines[key].split(), float).reshape(3, 4) for key in ("P2", "Tr"))
    errors = []
    for path in sorted(sequence.glob("velodyne/*")):
        points = np.fromfile(path, "<f4").reshape(-1, 4)[:, :3]
        points = points[keep(points)] @ tr[:, :3].T + tr[:, 3]
        u, v, z = (points @ p2[:, :3].T + p2[:, 3]).T
        depths = np.asarray(Image.open(out / "depth" / f"{path.stem}.png")) / 256
        u, v = np.round([u / z, v / z]).astype(int)
        height, width = depths.shape
        seen = (z > 0.5) & (z < 50) & (u >= 0) & (u < width) & (v >= 0) & (v < height)
        errors.append(np.abs(depths[v[seen], u[seen]] / z[seen] - 1).mean())
    return np.mean(errors)


class CameraTest(ProgramTest):
    def copy(self, *without):
        return shutil.copytree(DRIVE, self.folder / "copy", ignore=shutil.ignore_patterns(*without))


@needs("cairn-camera")
class Colour(CameraTest):
    def export(self, source, name, *flags, result=None):
        cairn("export", result or RESULT, self.folder / name, "--from", source, *flags)
        return self.folder / name

    def assert_is_painted(self, points):
        painted = points[(points["rgb"] != GREY).any(axis=1)]
        self.assertGreater(len(painted), 80 / 360 * len(points))
        red, green, _ = painted["rgb"].astype(int).T
        self.assertGreater((green > red)[np.isin(painted["label"], (70, 72))].mean(), 0.9)
        self.assertLess((green > 1.15 * red)[painted["label"] == 50].mean(), 0.1)

    def test_points_meshes_and_las_take_the_images_colours(self):
        self.assert_is_painted(points := vertices(self.export(DRIVE, "a.ply")))
        self.assert_is_painted(vertices(self.export(DRIVE, "m.ply", "--mesh"), ROW[:1] + ROW[2:]))
        las = self.export(DRIVE, "a.las").read_bytes()
        self.assertEqual(las[104], 7)
        rgb = np.frombuffer(las[-38 * len(points):], "<u2").reshape(-1, 19)[:, 15:18]
        np.testing.assert_array_equal(rgb // 257, points["rgb"])
        plain = vertices(self.export(DRIVE, "b.ply", "--image-topic", "none"))
        self.assertLess(len(np.unique(plain["rgb"], axis=0)), 12)

    def test_what_is_hidden_from_the_camera_takes_no_colour(self):
        """The camera stands a metre to the left, so a screen hides what the lidar sees."""
        scene = self.folder / "scene"
        for name in "velodyne", "image_2":
            (scene / name).mkdir(parents=True)
        y, z = np.mgrid[-0.6:0.6:0.004, -0.25:0.25:0.01].reshape(2, -1)
        x = np.where(np.abs(y) < 0.1, 5, 15)
        np.c_[x, x * y, x * z, 0 * x].astype("<f4").tofile(scene / "velodyne/0.bin")
        Image.new("RGB", (620, 188), (200, 0, 0)).save(scene / "image_2/0.png")
        (scene / "calib.txt").write_text("P2: 300 0 310 0 0 300 94 0 0 0 1 0\n"
                                         "Tr: 0 -1 0 1 0 0 -1 0 1 0 0 0\n")
        cairn("run", scene, "--out", self.out, "--semantics", "off")
        points = vertices(self.export(scene, "a.ply", result=self.out))
        x, y, z = points["position"].T
        is_red = (points["rgb"] == [200, 0, 0]).all(axis=1)
        self.assertFalse(is_red[(x > 10) & (y > -3.4) & (y < -1.5) & (abs(z) < 3)].any())
        self.assertTrue(is_red[(x < 10) | (y > 0) | (y < -3.9)].all())

    def test_a_bag_gives_the_same_from_raw_and_compressed_images(self):
        info = msg.CameraInfo(height=188, width=620, K=[360, 0, 309.5, 0, 360, 88, 0, 0, 1])
        edge = m.stamped(TransformStamped(child_frame_id="optical"), 0, "lidar")
        edge.transform.translation.x, edge.transform.translation.z = -0.1, -0.08
        rotation = edge.transform.rotation
        rotation.x, rotation.y, rotation.z, rotation.w = -0.5, 0.5, -0.5, 0.5
        entries = [("/tf_static", m.TFMessage([edge])),
                   ("/camera/camera_info", m.stamped(info, 0, "optical"))]
        for cloud, path in zip(m.clouds_of(DRIVE), sorted(DRIVE.glob("image_2/*"))):
            bgr = np.asarray(Image.open(path))[:, :, ::-1].tobytes()
            raw = msg.Image(cloud.header, 188, 620, "bgr8", 0, 1860, bgr)
            packed = msg.CompressedImage(cloud.header, "ppm", path.read_bytes())
            entries += [("/points", cloud), ("/camera/image", raw),
                        ("/camera/image/compressed", packed)]
        bag = m.write_mcap(self.folder / "a.mcap", entries)
        cairn("run", bag, "--out", self.out)
        self.refuses("several image topics", "export", self.out, self.folder / "a.ply",
                     "--from", bag)
        raw, compressed = (vertices(self.export(bag, name, "--image-topic", topic, result=self.out))
                           for name, topic in (("a.ply", "camera/image"),
                                               ("b.ply", "camera/image/compressed")))
        np.testing.assert_array_equal(raw, compressed)
        np.testing.assert_allclose(raw["rgb"].mean(axis=0), vertices(
            self.export(DRIVE, "c.ply"))["rgb"].mean(axis=0), rtol=0.02)
        for cause, part in {"no CameraInfo": entries[:1], "no /tf_static": entries[1:2]}.items():
            self.refuses(cause, "export", self.out, self.folder / "d.ply", "--image-topic",
                         "camera/image", "--from", m.write_mcap(bag, part + entries[2:]))


@needs("cairn-depth")
class Depth(CameraTest):
    def error(self, source, *flags):
        cairn("depth", source, "--out", self.out, "--overwrite", *flags)
        return depth_error(DRIVE, self.out)

    def test_poses_and_points_each_mend_the_single_view(self):
        images = self.copy("velodyne")
        single = self.error(images)
        self.assertEqual([path.name for path in self.out.iterdir()], ["depth"])
        posed = self.error(images, "--poses", DRIVE / "poses.txt")
        self.assertLess(single, 0.25)
        self.assertLess(posed, 0.9 * single)
        self.assertLess(self.error(DRIVE), 0.9 * posed)
        height = vertices(self.out / "cloud.ply", ROW[:1] + ROW[2:])["position"][:, 2]
        self.assertAlmostEqual(np.quantile(height, 0.2), -1.75, delta=0.25)
        obstacles = np.asarray(Image.open(self.out / "obstacles.pgm"))
        self.assertGreater(min((obstacles == 0).sum(), (obstacles == 254).sum()), 100)

    def test_training_lowers_the_error(self):
        errors = [figures("train", DRIVE, "--depth", "--out", self.folder / "model", "--overwrite",
                          "--steps", steps)["relative_error"] for steps in (2, 60)]
        self.assertLess(errors[1], 0.6 * errors[0])
        self.assertLess(self.error(DRIVE, "--single", "--weights", self.folder / "model/depth.bin"),
                        0.6 * errors[0])

    def test_bad_input_is_named_and_harms_nothing(self):
        images = self.copy("velodyne", "00000[3-9].ppm", "00001*.ppm")
        cairn("depth", images, "--out", self.out)
        words = ("depth", images, "--out", self.out, "--overwrite")
        first = Image.open(images / "image_2/000000.ppm")
        first.save(last := images / "image_2/9.jpg")
        last.write_bytes(last.read_bytes()[:4000])
        self.refuses("9.jpg: is damaged", *words)
        first.resize((310, 94)).save(last)
        self.refuses("310 by 94 pixels, and its calibration is for another size", *words)
        self.refuses("poses.txt", *words, "--poses", DRIVE / "poses.txt")
        (images / "calib.txt").write_text("Tr: 1 0 0 0 0 1 0 0 0 0 1 0\n")
        self.refuses("has no P2", *words)
        (images / "calib.txt").unlink()
        self.refuses("has no calib.txt", *words)
        self.assertEqual(len(list(self.out.glob("depth/*"))), 3)


if __name__ == "__main__":
    unittest.main()
