"""The real recordings, which are unpacked once for all tests. Without them, a test is skipped."""

import fcntl
import importlib
import os
import subprocess
import sys
from pathlib import Path

from program import CAIRN

SHARED = Path(os.environ["CAIRN_SHARED"])
DATA = CAIRN.with_name("real")

if not (SHARED / "unpack.py").exists():
    print(f"Skipped: there is no real data in {SHARED}")
    sys.exit(77)
sys.path.insert(0, str(SHARED))
score = importlib.import_module("score")


def unpack(*names):
    DATA.mkdir(exist_ok=True)
    for name in names:
        with open(DATA / f".{name}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            subprocess.run([sys.executable, SHARED / "unpack.py", DATA, name], check=True)
