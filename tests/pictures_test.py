"""report.html in Chromium, and the viewer under Xvfb."""

import os
import shutil
import subprocess
import unittest
from unittest import mock

import numpy as np
import open3d
from program import CAIRN, ProgramTest, cairn, module_folder, needs, simulate
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.wait import WebDriverWait


def setUpModule():
    global TOWN, RESULT
    folder = module_folder()
    TOWN, RESULT = simulate(folder / "</script><img src=x>@END@\"'", 1.3), folder / "result"
    cairn("run", TOWN, "--out", RESULT)


class Report(ProgramTest):
    @classmethod
    def setUpClass(cls):
        options = webdriver.ChromeOptions()
        for flag in ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                     "disable-background-networking", "disable-component-update",
                     "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost",
                     "window-size=1400,1900",
                     *["no-sandbox"] * (os.geteuid() == 0)]:
            options.add_argument("--" + flag)
        cls.browser = cls.enterClassContext(
            webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options))

    def value(self, expression):
        return self.browser.execute_script("return " + expression)

    def charts_in(self, folder):
        self.browser.get((folder / "report.html").as_uri())
        WebDriverWait(self.browser, 30).until(lambda _: self.value("document.body.dataset.ready"))
        self.assertEqual(self.browser.get_log("browser"), [])
        self.assertEqual(self.value("performance.getEntriesByType('resource').length"), 0)
        self.assertIn(str(TOWN), self.value("byId('input').textContent"))
        self.assertEqual(self.value("document.images.length"), 0)
        return set(self.value("Object.values(Chart.instances).map(chart => chart.canvas.id)"))

    def test_a_run_has_every_chart_and_loops_can_be_clicked(self):
        self.assertEqual(self.charts_in(RESULT),
                         {"map", "loop", "fit", "error", "matrix", "stages"})
        x, y = self.value("(dot => [dot.x - byId('map').clientWidth / 2,"
                          " dot.y - byId('map').clientHeight / 2])"
                          "(Chart.getChart('map').getDatasetMeta(0).data[2])")
        webdriver.ActionChains(self.browser).move_to_element(
            self.browser.find_element("id", "map")).move_by_offset(round(x),
                                                                   round(y)).click().perform()
        WebDriverWait(self.browser,
                      30).until(lambda _: self.value("byId('loops').selectedIndex == 2"))
        self.value("showLoop(0)")
        query, match = (np.array(points) for points in self.value(
            "Chart.getChart('loop').data.datasets.map(set => set.data.map(p => [p.x, p.y]))"))
        self.assertLess(np.median(np.linalg.norm(query[:, None] - match, axis=2).min(axis=1)), 0.5)

    def test_localize_and_similarity_write_one_too(self):
        cairn("localize", RESULT, TOWN, "--out", self.out, "--scans", ":20")
        self.assertLessEqual({"map", "fit", "stages"}, self.charts_in(self.out))
        cairn("similarity", TOWN, "--out", self.out, "--overwrite")
        self.assertLessEqual({"map", "loop", "matrix"}, self.charts_in(self.out))


@needs("cairn-view")
class Viewer(ProgramTest):
    def setUp(self):
        super().setUp()
        server = self.enterContext(subprocess.Popen(
            ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1400x900x24"],
            stdout=subprocess.PIPE, text=True))
        self.addCleanup(server.terminate)
        self.enterContext(mock.patch.dict(os.environ, DISPLAY=":"
                                          + server.stdout.readline().strip()))

    def test_screenshots_show_the_classes(self):
        for flags in (), ("--cells",):
            cairn("view", RESULT, "--screenshot", self.folder / "a.png", *flags)
            red, green, blue = np.asarray(
                open3d.io.read_image(str(self.folder / "a.png"))).T.astype(int)
            self.assertGreater((green > red + 30).mean(), 0.005, "vegetation")
            self.assertGreater(((red > green + 20) & (green > blue + 40)).mean(), 0.005,
                               "buildings")

    def test_follows_a_map_that_grows(self):
        cairn("run", TOWN, "--out", self.out, "--scans", ":5")
        with subprocess.Popen([CAIRN, "view", self.out], stderr=subprocess.PIPE,
                              text=True) as viewer:
            self.assertEqual(viewer.stderr.readline(), "Showing 5 scans\n")
            os.replace(shutil.copy(RESULT / "map.cairn", self.folder), self.out / "map.cairn")
            self.assertRegex(viewer.stderr.readline(), r"Showing \d\d\d scans")
            viewer.terminate()
            self.assertEqual(viewer.wait(), 0)


if __name__ == "__main__":
    unittest.main()
