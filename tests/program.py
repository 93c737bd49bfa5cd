"""Runs the program for the tests, each in a folder of its own."""

import csv
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

CAIRN = Path(os.environ["CAIRN"])
ROOT = Path(__file__).resolve().parent.parent


def cairn(*words, status=0):
    done = subprocess.run([CAIRN, *map(str, words)], capture_output=True, text=True)
    if done.returncode != status:
        raise AssertionError(f"{words} gave {done.returncode}, not {status}: {done.stderr}")
    return done


def figures(*words):
    return json.loads(cairn(*words).stdout)


def rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def module_folder():
    return Path(unittest.enterModuleContext(tempfile.TemporaryDirectory()))


def simulate(folder, laps, *flags):
    beams = ",".join(map(str, range(-22, 8, 2)))
    cairn("simulate", "--out", folder, "--block", 75, "--laps", laps, "--rate", 4,
          f"--elevations={beams}", "--columns", 500, *flags)
    return folder


def needs(program):
    return unittest.skipUnless(CAIRN.with_name(program).exists(), f"{program} was not built")


class ProgramTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.out = self.folder / "out"

    def summary(self):
        return json.loads((self.out / "summary.json").read_text())

    def refuses(self, cause, *words):
        self.assertRegex(cairn(*words, status=2).stderr, rf"\Acairn: .*{cause}.*\n\Z")
