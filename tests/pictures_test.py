"""The viewer under Xvfb."""

import os
import shutil
import subprocess
import unittest
from unittest import mock

import numpy as np
import open3d
from program import CAIRN, ProgramTest, cairn, module_folder, needs, simulate


def setUpModule():
    global TOWN, RESULT
    folder = module_folder()
    TOWN, RESULT = simulate(folder / "town", 1.3), folder / "result"
    cairn("run", TOWN, "--out", RESULT)


@needs("cairn-view")
class Viewer(ProgramTest):
    def setUp(self):
        super().setUp()
        server = self.enterContext(subprocess.Popen(
            ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1400x900x24"],
            stdout=subprocess.PIPE, text=True))
        self.addCleanup(server.terminate)
        # GLFW 3.4 tries Wayland first, which complains if it has no folder to look in.
        self.enterContext(mock.patch.dict(os.environ, XDG_RUNTIME_DIR=str(self.folder),
                                          DISPLAY=":" + server.stdout.readline().strip()))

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
