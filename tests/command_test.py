"""The commands, their files and their refusals, on a simulated drive."""

import json
import re
import shutil
import sqlite3
import unittest

import numpy as np
from program import ROOT, ProgramTest, cairn, figures, module_folder, needs, rows, simulate


def setUpModule():
    global TOWN, SHORT
    folder = module_folder()
    TOWN, SHORT = simulate(folder / "town", 1.3), simulate(folder / "short", 0.1)


class Run(ProgramTest):
    def test_writes_every_file_and_repeats_from_its_config(self):
        cairn("run", TOWN, "--out", self.out, "--set", "map.cell_m=1.1")
        scans = len(list((TOWN / "velodyne").iterdir()))
        kitti, tum = (np.loadtxt(self.out / f"poses_{name}.txt") for name in ("kitti", "tum"))
        self.assertEqual((kitti.shape, tum.shape), ((scans, 12), (scans, 8)))
        np.testing.assert_allclose(tum[:, 0], np.loadtxt(TOWN / "times.txt"), atol=1e-3)
        self.assertEqual({row["state"] for row in rows(self.out / "status.csv")}, {"tracking"})
        self.assertLess(figures("eval", "trajectory", TOWN, self.out / "poses_kitti.txt")["ate_m"],
                        0.2)
        loops = figures("eval", "loops", TOWN, self.out / "loops.csv")
        self.assertEqual((loops["false"], loops["stretches_closed"]), (0, 1))
        self.assertEqual(self.summary()["loops"], loops["accepted"])
        again = self.folder / "again"
        cairn("run", TOWN, "--out", again, "--config", self.out / "config.yaml", "--threads", 1)
        for name in ("poses_kitti.txt", "loops.csv"):
            self.assertEqual((again / name).read_bytes(), (self.out / name).read_bytes())

    def test_reference_poses_are_for_scoring_alone_and_tr_sets_the_frame(self):
        cairn("run", SHORT, "--out", self.out)
        other = shutil.copytree(SHORT, self.folder / "in")
        (other / "poses.txt").write_text("1 2 3\n")
        (other / "calib.txt").write_text("Tr: 0 -1 0 0 0 0 -1 0 1 0 0 0\n")
        self.assertIn("not scored", cairn("run", other, "--out", self.folder / "b").stderr)
        tum = np.loadtxt(self.out / "poses_tum.txt")
        np.testing.assert_array_equal(np.loadtxt(self.folder / "b/poses_tum.txt"), tum)
        np.testing.assert_allclose(np.loadtxt(self.folder / "b/poses_kitti.txt")[:, 11], tum[:, 1])

    def test_faulty_scans_are_reported_and_keep_their_rows(self):
        broken = shutil.copytree(SHORT, self.folder / "in")
        (broken / "velodyne/000000.bin").write_bytes(b"")
        (broken / "velodyne/000004.bin").write_bytes(b"x" * 1001)
        said = cairn("run", broken, "--out", self.out, "--scans", "0:7").stderr
        self.assertIn("000000.bin: is empty", said)
        self.assertIn("000004.bin: is cut short", said)
        states = [row["state"] for row in rows(self.out / "status.csv")]
        self.assertEqual([i for i, state in enumerate(states) if state != "tracking"], [0, 4])
        self.assertEqual(np.loadtxt(self.out / "poses_kitti.txt").shape, (7, 12))

    def test_a_class_map_reaches_the_map_file_and_the_reports(self):
        classes = self.folder / "classes.yaml"
        classes.write_text("floor: {ids: [40, 48, 72], role: ground}\nwall: {ids: [50]}\n")
        for command in "run", "similarity":
            cairn(command, SHORT, "--out", self.out, "--overwrite", "--semantics", "labels",
                  "--set", f"class_map={classes}")
            self.assertIn('"wall"', (self.out / "report.html").read_text())
        names = sqlite3.connect(self.out / "map.cairn").execute("SELECT name FROM classes")
        self.assertEqual(names.fetchall(), [("floor",), ("wall",)])

    def test_demo_prints_both_errors(self):
        said = cairn("demo", "--block", 90, "--laps", 1.3, "--rate", 4, "--sensor", "vlp16").stdout
        self.assertRegex(said, r"[1-9]\d* loops")
        errors = [float(error) for error in re.findall(r"ATE ([\d.]+) m", said)]
        self.assertEqual(len(errors), 2)
        self.assertLess(errors[1], 0.3)


class Refusals(ProgramTest):
    def test_bad_input(self):
        folder = self.folder / "in"
        run = ("run", folder, "--out", self.out)
        self.refuses("in: No such file", *run)
        folder.mkdir()
        self.refuses("in: has no velodyne/", *run)
        (folder / "velodyne").mkdir()
        self.refuses("velodyne: holds no .bin scan", *run)
        (folder / "velodyne/0.bin").write_bytes(bytes(1600))
        self.refuses("in: has no usable scan", *run)
        shutil.rmtree(folder)
        shutil.copytree(SHORT, folder)
        (folder / "labels/000005.label").write_bytes(bytes(8))
        self.refuses(r"000005.label: has 2 labels for \d+ points", *run, "--semantics", "labels")
        (folder / "labels/000005.label").unlink()
        self.refuses(r"labels: has \d+ files for \d+ scans", *run, "--semantics", "labels")
        (folder / "times.txt").write_text("0\n")
        self.refuses(r"times.txt: has 1 times for \d+ scans", *run)
        self.assertFalse(self.out.exists())

    def test_bad_usage(self):
        run = ("run", SHORT, "--out", self.out)
        self.refuses("command is required")
        self.refuses("--fast", *run, "--fast")
        self.refuses("did you mean '--no-loops'", *run, "--no-loop")
        self.refuses("did you mean 'localize'", "localise")
        self.refuses("did you mean 'map.cell_m'", *run, "--set", "map.cel_m=1")
        self.refuses("unknown key 'speed'", *run, "--set", "speed=1")
        self.refuses("semantics is 'some'", *run, "--semantics", "some")
        self.refuses("FIRST:END", *run, "--scans", "5")
        self.refuses("none is selected", *run, "--scans", "500:")
        self.refuses("none.yaml: No such file", *run, "--config", self.folder / "none.yaml")
        self.refuses("times.txt/out: cannot be created", "run", SHORT, "--out",
                     SHORT / "times.txt/out")

    def test_an_earlier_result_stays_until_it_can_be_replaced(self):
        run = ("run", SHORT, "--out", self.out)
        cairn(*run)
        before = {path: path.read_bytes() for path in self.out.iterdir()}
        self.refuses("is an earlier result", *run)
        self.refuses("is not a Cairn model", *run, "--overwrite", "--set",
                     f"model={SHORT / 'times.txt'}")
        self.refuses("needs a places.vocabulary", *run, "--overwrite", "--set",
                     "places.method=words")
        self.assertEqual({path: path.read_bytes() for path in self.out.iterdir()}, before)
        cairn(*run, "--overwrite", "--scans", ":3")
        self.assertEqual(self.summary()["scans"], 3)

    def test_too_large_a_matrix_names_the_stride_that_fits(self):
        folder = self.folder / "in/velodyne"
        folder.mkdir(parents=True)
        for i in range(50001):
            (folder / f"{i}.bin").symlink_to(SHORT / "velodyne/000000.bin")
        self.refuses(r"--stride \d+ would fit", "similarity", folder.parent, "--out", self.out)


class Segment(ProgramTest):
    def test_labels_are_named_like_their_scans(self):
        cairn("segment", SHORT, "--out", self.out)
        self.assertEqual(*({path.name: path.stat().st_size for path in folder.iterdir()}
                           for folder in (self.out, SHORT / "labels")))
        self.assertGreater(figures("eval", "labels", SHORT, self.out)["accuracy"], 0.8)
        cairn("segment", SHORT, "--out", self.out, status=2)

    def test_agreement_keeps_better_labels(self):
        def right_share(*flags):
            cairn("segment", SHORT, "--out", self.out, "--overwrite", *flags)
            truth, found = (np.fromfile(folder / "000005.label", "<u4")
                            for folder in (SHORT / "labels", self.out))
            truth = np.select([truth == 48, truth == 81, truth == 252], [40, 80, 10],
                              truth.astype(int))
            self.assertGreater((found > 0).mean(), 0.1)
            return (truth == found)[found > 0].mean()

        self.assertGreater(right_share("--agree"), right_share())

    @needs("cairn-train")
    def test_a_trained_model_runs_with_its_own_classes(self):
        classes = self.folder / "classes.yaml"
        classes.write_text("floor: {ids: [40, 48, 72], role: ground}\nwall: {ids: [50, 70]}\n")
        train = ("train", TOWN, SHORT, "--hold-out", "short", "--classes", classes, "--fine-tune",
                 "--out", self.out)
        cairn(*train, "--steps", 20)
        cairn(*train, status=2)
        self.assertIn("step 30", cairn(*train, "--steps", 30, "--resume").stderr)
        validation = json.loads((self.out / "validation.json").read_text())
        self.assertGreater(validation["unchanged"]["floor"], 0.9)
        model = ("--set", f"model={self.out / 'model.bin'}")
        cairn("segment", SHORT, "--out", self.folder / "labels", *model)
        self.assertEqual(set(np.fromfile(self.folder / "labels/000000.label", "<u4")), {40, 50})
        cairn("run", SHORT, "--out", self.out, *model)
        self.assertLess(self.summary()["reference"]["ate_m"], 0.2)


class Similarity(ProgramTest):
    def test_every_method_writes_a_matrix_and_earlier_matches(self):
        xyz = np.loadtxt(TOWN / "poses.txt")[:, 3::4]
        path = np.r_[0, np.cumsum(np.linalg.norm(np.diff(xyz, axis=0), axis=1))]
        methods = ("best", "semantic-ndt", "ndt", "words")
        for method in methods:
            out = self.folder / method
            printed = figures("similarity", TOWN, "--out", out, "--method", method)
            self.assertGreater(printed["max_f1"], 0.99 if method == "best" else 0.5, method)
            self.assertEqual(printed, figures("eval", "places", TOWN, out / "matches.csv"))
            matrix = np.load(out / "matrix.npy")
            self.assertEqual((matrix.shape, matrix.dtype), ((len(xyz),) * 2, np.float32))
            np.testing.assert_array_equal(matrix.argmax(axis=1), np.arange(len(xyz)))
            for row in rows(out / "matches.csv"):
                self.assertGreater(path[int(row["query"])] - path[int(row["match"])], 99)
            self.assertEqual((out / "matrix.png").read_bytes()[1:4], b"PNG")
        plot = self.folder / "curves.png"
        cairn("eval", "places", TOWN, *(self.folder / m / "matches.csv" for m in methods),
              "--plot", plot)
        self.assertEqual(plot.read_bytes()[1:4], b"PNG")
        cairn("run", TOWN, "--out", self.out, "--set", "places.method=words",
              "--set", f"places.vocabulary={self.folder / 'words/vocabulary.bin'}")
        self.assertEqual(self.summary()["reference"]["stretches_closed"], 1)

    def test_a_match_does_not_depend_on_later_scans(self):
        cairn("similarity", TOWN, "--out", self.out, "--stride", 2)
        cairn("similarity", TOWN, "--out", self.folder / "part", "--stride", 2, "--scans", ":100")
        part = rows(self.folder / "part/matches.csv")
        self.assertEqual(part[-1]["query"], "98")
        self.assertEqual(part, rows(self.out / "matches.csv")[:len(part)])

    @needs("cairn-camera")
    def test_camera_finds_the_repeated_image(self):
        images = self.folder / "in/image_0"
        images.mkdir(parents=True)
        for i, seed in enumerate([0, 1, 2, 3, 4, 1]):
            blocks = np.random.default_rng(seed).integers(0, 256, (30, 40), np.uint8)
            pixels = np.roll(blocks.repeat(8, 0).repeat(8, 1), i, 1)
            (images / f"{i}.pgm").write_bytes(b"P5 320 240 255\n" + pixels.tobytes())
        (images / "6.png").write_bytes(b"damaged")
        said = cairn("similarity", images.parent, "--out", self.out, "--method", "camera",
                     "--exclude", 2).stderr
        self.assertIn("6.png", said)
        matches = {row["query"]: row["match"] for row in rows(self.out / "matches.csv")}
        self.assertEqual((min(matches), matches["5"]), ("3", "1"))


class Docs(ProgramTest):
    def test_the_options_page_is_current(self):
        self.assertIn(cairn("options").stdout, (ROOT / "docs/options.md").read_text())

    def test_the_presets_are_valid(self):
        for name in "handheld", "indoor", "kitti":
            said = cairn("run", SHORT, "--out", self.out, "--overwrite", "--quiet",
                         "--config", ROOT / f"configs/{name}.yaml").stderr
            self.assertEqual((said, self.summary()["lost"]), ("", 0))
        self.assertAlmostEqual(self.summary()["elevation_correction_deg"], 0.205)

    def test_help_opens_with_an_example(self):
        for command in "run", "localize", "merge", "export", "info", "segment", "similarity":
            self.assertIn(f"  cairn {command} ", cairn(command, "--help").stdout.splitlines()[2])


if __name__ == "__main__":
    unittest.main()
