"""Runs the manual's commands, page by page, on small stand-ins for the recordings that it names."""

import os
import re
import shutil
import subprocess
import unittest

from messages import clouds_of, write_ros1
from program import CAIRN, ROOT, ProgramTest, simulate


class Manual(ProgramTest):
    def test_every_sh_block_runs(self):
        given = self.folder / "given"
        town = simulate(given / "sequences/00", 1.2)
        (given / "sequences/05").symlink_to(town)
        short = simulate(given / "my-sequences/03", 0.05)
        simulate(given / "my-sequences/04", 0.05)
        shutil.copytree(short, given / "recording")
        shutil.copytree(short, given / "drive", ignore=shutil.ignore_patterns("labels"))
        (given / "fleet").mkdir()
        entries = [("/points", cloud) for cloud in clouds_of(town)]
        for name, first in {"drive": 0, "today": 10, "fleet/a": 0, "fleet/b": 8}.items():
            write_ros1(given / f"{name}.bag", entries[first:first + 35])
        (given / "build").symlink_to(CAIRN.parent)
        path = f"{CAIRN.parent}:{os.environ['PATH']}"
        for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
            script = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.S))
            # CI runs the scripts itself, and real training would take an hour.
            script = re.sub(r"(?m)^scripts/.*", "", script)
            script = re.sub(r"(?m)^(cairn train .*?)( --steps \d+)?$", r"\1 --steps 3", script)
            if "cairn train" in script and not CAIRN.with_name("cairn-train").exists():
                continue
            with self.subTest(page.name):
                folder = shutil.copytree(given, self.folder / page.stem, True,
                                         copy_function=os.link)
                done = subprocess.run(["bash", "-ec", script], cwd=folder, capture_output=True,
                                      text=True,
                                      env=os.environ | {"PATH": path})
                self.assertEqual(done.returncode, 0, done.stderr)

    def test_links_lead_somewhere(self):
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
            for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
                path = page.parent / target if target else page
                self.assertTrue(path.exists(), f"{page.name}: {target}")
                if anchor:
                    self.assertRegex(re.sub(r"[.`]", "", path.read_text().lower()), "# "
                                     + anchor.replace("-", "."))


if __name__ == "__main__":
    unittest.main()
