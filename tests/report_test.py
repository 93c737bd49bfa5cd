"""report.html, used in Chromium as a person would."""

import json
import os
import re
import shutil
import subprocess
import unittest

import numpy as np
from browser import Browser
from program import CAIRN, ProgramTest, cairn, module_folder, needs, rows, simulate
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

MARKUP = "<img src=x onerror=alert(1)>\"'<!--<script>"


def setUpModule():
    global TOWN, RESULT, POSITIONS, page
    folder = module_folder() / ("</script>" + MARKUP)
    TOWN, RESULT = simulate(folder / "town", 1.3), folder / "result"
    cairn("run", TOWN, "--out", RESULT, "--semantics", "labels")
    POSITIONS = np.loadtxt(RESULT / "poses_tum.txt")[:, 1:4]
    page = unittest.enterModuleContext(Browser())


def numbers(pattern, text):
    return [float(number.replace(",", "")) for number in re.findall(pattern, text)]


def picked_scans():
    return [int(scan) for scan in numbers(r"(?m)^Scan (\d+)", page.text("#details"))]


def look_down_on(scan):
    """Returns a function that gives where a position is on the screen."""
    page.press("From above")
    middle = page.at("#map")
    page.press("Zoom to it")
    page.press("Clear")
    return lambda position: (
        middle + (position - POSITIONS[scan])[:2] * [1, -1] / page.metres_per_pixel())


class ReportTest(ProgramTest):
    def tearDown(self):
        page.faults()
        self.assertEqual(page.execute_script(
            "return performance.getEntriesByType('resource').length + document.images.length"), 0)


class Run(ReportTest):
    def test_a_clean_run_says_so_and_works_without_webgl(self):
        page.open(RESULT / "report.html", webgl=False)
        self.assertIn(str(TOWN), page.text("#input"))
        self.assertIn("Nothing speaks against", page.text("#verdict"))
        self.assertIn("no WebGL", page.text("#map-pane"))
        ate_m = json.loads((RESULT / "summary.json").read_text())["reference"]["ate_m"]
        self.assertAlmostEqual(numbers(r"\(ATE\)\n([\d.]+) m\nRMS", page.text("#figures"))[0],
                               ate_m, delta=ate_m / 100)

        page.click(page.at("#curves canvas", 0.4))
        [scan] = picked_scans()
        fit = rows(RESULT / "status.csv")[scan]["fit"]
        self.assertIn(f"fit {fit}", page.text("#details"))
        marked = [page.picture(chart) for chart in ("#curves canvas:last-of-type", "#matrix")]
        page.one("body").send_keys(Keys.RIGHT)
        self.assertEqual(picked_scans(), [scan + 1])
        on_screen = look_down_on(scan + 1)
        for chart, before in zip(("#curves canvas:last-of-type", "#matrix"), marked):
            is_mark = [(abs(picture.T - [0xF2, 0x62, 0x0F]).max(axis=2) < 50).sum() > 50
                       for picture in (before, page.picture(chart))]
            self.assertEqual(is_mark, [True, False], chart)
        page.click(on_screen(POSITIONS[scan + 7]))
        self.assertEqual(picked_scans(), [scan + 7])

    def test_each_loops_dot_opens_that_loop_and_its_command_removes_it(self):
        page.open(RESULT / "report.html", webgl=False)
        loops = [[int(row["query"]), int(row["match"])] for row in rows(RESULT / "loops.csv")]
        self.assertGreater(len(loops), 2)
        page.click(page.at("#loop-plots canvas", 0.6, 0.4))
        on_screen = look_down_on(loops[0][0])
        page.press("−")
        for loop in reversed(loops[:4]):
            page.click(on_screen(POSITIONS[loop[0]]))
            self.assertEqual(picked_scans(), loop)
            self.assertIn("Scan {} to scan {}".format(*loop),
                          Select(page.one("#loops")).first_selected_option.text)
        self.assertGreater(numbers(r"Evidence ([\d.]+)", page.text("#loop-facts"))[0], 0)

        # Once aligned, the query's orange lies on the match's blue.
        red, _, blue = page.picture("#loop-plots div:last-child canvas")
        query, match = np.argwhere(red > blue + 40), np.argwhere(blue > red + 40)
        self.assertGreater(len(query), 100)
        self.assertLess(np.median(np.linalg.norm(query[:, None] - match, axis=2).min(axis=1)), 2)

        subprocess.run(["bash", "-ec", page.text("#loop-facts code")], cwd=self.folder, check=True,
                       capture_output=True,
                       env=os.environ | {"PATH": f"{CAIRN.parent}:{os.environ['PATH']}"})
        self.assertEqual([[int(row["query"]), int(row["match"])]
                          for row in rows(self.folder / "edited/loops.csv")], loops[1:])

    def test_the_map_can_be_coloured_cut_and_measured(self):
        page.open(RESULT / "report.html", size=(1120, 560))

        def shares():
            red, green, blue = page.picture("#map")[:, 240:, 50:-40]
            return np.array([((green > red + 25) & (green > blue + 25)).mean(),
                             ((red > green + 20) & (green > blue + 40)).mean()])

        page.press("route")
        page.press("loops")
        trees, buildings = shares()
        self.assertGreater(min(trees, buildings), 0.003)
        page.press("building")
        self.assertLess(shares()[1], buildings / 2)
        page.press("building")
        page.one("#highest").send_keys(Keys.HOME, Keys.PAGE_UP)
        self.assertLess(shares()[1], buildings / 2)
        page.one("#highest").send_keys(Keys.END)
        pictures = set()
        for name, unit in ("height", " m"), ("intensity", ""), ("time", "scan "):
            Select(page.one("#colouring")).select_by_visible_text(name)
            self.assertIn(unit, page.text("#ramp-bar"))
            pictures.add(tuple(shares()))
        self.assertEqual(len(pictures), 3)

        # The road lies under the route.
        page.click(page.at("#curves canvas", 0.3))
        [scan] = picked_scans()
        on_screen = look_down_on(scan)
        page.press("Measure")
        page.rest()
        for end in scan - 3, scan + 3:
            page.click(on_screen(POSITIONS[end]))
        self.assertAlmostEqual(numbers(r"([\d.]+) m across", page.text("#status"))[0],
                               np.linalg.norm(POSITIONS[scan + 3] - POSITIONS[scan - 3]), delta=1)

    def test_objects_and_fixes_can_be_shown_and_say_what_they_are(self):
        times = np.loadtxt(TOWN / "times.txt")[:30]
        east, north, up = np.loadtxt(TOWN / "poses.txt")[:30, 3::4].T
        north[12:17] += 8
        fixes = self.folder / "gnss.csv"
        np.savetxt(fixes, np.c_[times, north / 110574, 9 + east / 111320, up, 0 * up + 0.1],
                   "%.9f", ",", header="time_s,lat,lon,alt,sigma_m", comments="")
        cairn("run", TOWN, "--gnss", fixes, "--out", self.out, "--scans", ":30", "--semantics",
              "labels")
        cairn("export", self.out, self.folder / "objects.csv")
        page.open(self.out / "report.html", size=(1120, 700), webgl=False)
        page.click(page.at("#curves canvas", 0.5))
        on_screen = look_down_on(*picked_scans())

        def tip(position):
            page.mouse("mouseMoved", on_screen(position))
            return page.text("#tip")

        kind, centre = min(((row["class"], np.array([float(row[axis]) for axis in "xyz"]))
                            for row in rows(self.folder / "objects.csv")),
                           key=lambda found: np.linalg.norm(found[1] - POSITIONS[15]))
        self.assertNotIn(kind, tip(centre))
        page.press("objects")
        self.assertRegex(tip(centre), rf"^A {kind}: [\d.]+ × ")
        page.press("objects")
        page.press("GNSS fixes")
        off_m = [numbers(r"GNSS fix, ([\d.]+) m from", tip(POSITIONS[scan] + [0, 8, 0]))
                 for scan in range(12, 17)]
        self.assertAlmostEqual(max(off_m)[0], 8, delta=0.3)

    def test_a_phone_has_a_true_scale_and_takes_fingers(self):
        page.open(RESULT / "report.html", size=(360, 700), density=2, phone=True, webgl=False)
        self.assertEqual(page.execute_script("return document.documentElement.scrollWidth"), 360)
        middle = page.at("#map")
        red, green, blue = page.picture("#map")[:, :, 330:-70]
        route = np.argwhere(np.minimum(red, np.minimum(green, blue)) > 240)
        self.assertAlmostEqual(np.ptp(route[:, 0]) / 2 * page.metres_per_pixel(),
                               np.ptp(POSITIONS[:, 0]), delta=2)

        page.touch([page.at("#curves canvas", 0.5)])
        [scan] = picked_scans()
        on_screen = look_down_on(scan)
        middle, before = page.at("#map"), page.metres_per_pixel()
        page.touch(*[[middle - [gap, 0], middle + [gap, 0]] for gap in (30, 45, 60)])
        self.assertAlmostEqual(page.metres_per_pixel() / before, 0.5, delta=0.02)
        shift = on_screen(POSITIONS[scan + 3]) - on_screen(POSITIONS[scan])
        page.touch([middle], [middle - shift / 2], [middle - shift])
        page.touch([middle])
        self.assertEqual(picked_scans(), [scan + 3])

    def test_weak_scans_are_named_with_their_reason(self):
        town = self.folder / "town"
        shutil.copytree(TOWN, town,
                        ignore=shutil.ignore_patterns("labels", "point_times", "poses.txt"))
        (town / "velodyne/000010.bin").write_bytes(b"")
        random = np.random.default_rng(0)
        for scan in range(20, 23):
            random.uniform(-15, 15, (8000, 4)).astype("f4").tofile(town / f"velodyne/{scan:06}.bin")
        cairn("run", town, "--out", self.out, "--scans", ":30", "--semantics", "off")
        page.open(self.out / "report.html", webgl=False)
        verdict = page.text("#verdict")
        self.assertIn("Do not trust", verdict)
        self.assertIn(f"{self.summary()['lost']} scans were lost", verdict)
        self.assertIn("that no loop mends", verdict)
        self.assertIn("No loop was closed", verdict)
        self.assertFalse(page.one("#loops-card").is_displayed())
        page.press("scan 10")
        self.assertRegex(page.text("#details"), r"(?s)Scan 10 .*skipped.*too few usable points")
        page.press("scans 20")
        self.assertRegex(page.text("#details"), r"(?s)Scan 20 .*lost.*does not fit the map")


class OtherCommands(ReportTest):
    def pick_in_matrix(self, across, down):
        at = page.at("#matrix canvas", across, down)
        page.mouse("mouseMoved", at)
        tip = page.text("#tip")
        page.click(at)
        return [int(scan) for scan in numbers(r"[Ss]can (\d+)", tip)], numbers(
            r"Similarity (\S+)", tip)[0]

    def test_localize(self):
        cairn("localize", RESULT, TOWN, "--out", self.out, "--scans", "30:50", "--semantics",
              "labels")
        page.open(self.out / "report.html", webgl=False)
        states = [row["state"] for row in rows(self.out / "status.csv")]
        self.assertIn("Nothing speaks against these poses", page.text("#verdict"))
        self.assertIn(f"found in the map. scan {states.index('tracking')}", page.text("#verdict"))
        scans, _ = self.pick_in_matrix(0.7, 0.3)
        self.assertEqual(numbers(r"The map's scan (\d+)", page.text("#details")), scans)

    def test_the_matrix_gives_exact_scans_and_scores(self):
        cairn("similarity", TOWN, "--out", self.out, "--stride", 2, "--semantics", "labels")
        page.open(self.out / "report.html", webgl=False)
        self.assertIn("most alike", page.text("#matrix"))
        self.assertTrue(page.one("#loop-plots").is_displayed())
        matrix = np.load(self.out / "matrix.npy")
        for across, down in (0.3, 0.8), (0.9, 0.1):
            (row, column), score = self.pick_in_matrix(across, down)
            self.assertEqual(row > column, down > across)
            self.assertEqual(sorted(picked_scans()), sorted([row, column]))
            self.assertAlmostEqual(score / matrix[row // 2, column // 2], 1, delta=1e-4)

    @needs("cairn-camera")
    def test_camera(self):
        images = self.folder / "in/image_0"
        images.mkdir(parents=True)
        for i, seed in enumerate([0, 1, 2, 3, 4, 1]):
            blocks = np.random.default_rng(seed).integers(0, 256, (30, 40), np.uint8)
            (images / f"{i}.pgm").write_bytes(
                b"P5 320 240 255\n" + blocks.repeat(8, 0).repeat(8, 1).tobytes())
        cairn("similarity", images.parent, "--out", self.out, "--method", "camera")
        page.open(self.out / "report.html")
        self.assertIn("camera", page.text("#verdict"))
        self.assertFalse(page.one("#map-pane").is_displayed())
        scans, score = self.pick_in_matrix(0.3, 0.87)
        self.assertEqual((scans, picked_scans()), ([5, 1], [5, 1]))
        self.assertAlmostEqual(score, np.load(self.out / "matrix.npy")[5, 1], delta=1e-4)

    def test_view_writes_the_page_of_a_saved_map(self):
        classes = self.folder / "classes.yaml"
        classes.write_text(f"floor: {{ids: [40, 48], role: ground}}\n{json.dumps(MARKUP)}: "
                           "{ids: [50]}\n")
        cairn("run", TOWN, "--out", self.out, "--scans", ":8", "--semantics", "labels", "--set",
              f"class_map={classes}")
        html = self.folder / "map.html"
        cairn("view", self.out, "--html", html)
        page.open(html, size=(1120, 500))
        self.assertIn(MARKUP, page.text("#classes"))
        self.assertIn("8 of 8 scans were tracked", page.text("#verdict"))

        self.refuses("--overwrite", "view", RESULT, "--html", html)
        self.refuses("must end in .html", "view", RESULT, "--html", RESULT / "map.cairn",
                     "--overwrite")
        cairn("view", RESULT, "--html", html, "--overwrite")
        page.open(html, webgl=False)
        self.assertEqual(len(Select(page.one("#loops")).options), len(rows(RESULT / "loops.csv")))

    def test_an_imported_cloud_far_from_the_origin_is_drawn(self):
        cairn("edit", RESULT, "--out", self.folder / "far", "--move", "456000 5428000 0")
        cairn("export", self.folder / "far", self.folder / "far.ply", "--voxel", 0.5)
        cairn("import", self.folder / "far.ply", "--out", self.out)
        cairn("view", self.out, "--html", self.folder / "map.html")
        page.open(self.folder / "map.html", size=(900, 400))
        self.assertIn("A map with no route", page.text("#verdict"))
        self.assertNotIn("skipped", page.text("body").lower())
        self.assertGreater((page.picture("#map")[:, :, 80:-40].max(axis=0) > 70).mean(), 0.03)


if __name__ == "__main__":
    unittest.main()
