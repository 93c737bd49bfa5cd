"""Times every feature through each interface, on a small and a large simulated input."""

import argparse
import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cairn as module
import messages
import numpy as np
import peers
from program import CAIRN, cairn

INPUTS = {"16 beams": ("vlp16", 0.2), "64 beams": ("hdl64", 0.4)}


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def offline(town: Path, work: Path) -> Iterator[tuple[str, float]]:
    def command(*words: object, out: str = "out") -> float:
        more = () if words[0] == "export" else ("--out", work / out)
        return seconds(lambda: cairn(*words, *more, "--overwrite"))

    scans = len(recording := module.Recording(town))
    command("run", town, "--scans", f":{scans * 2 // 3}", out="first")
    command("run", town, "--scans", f"{scans // 3}:", out="second")
    yield "run", command("run", town, out="map")
    summary = json.loads((work / "map/summary.json").read_text())
    yield "  of that, the report", summary["report_seconds"]
    yield "run, one thread", command("run", town, "--threads", 1)
    yield "run --semantics off", command("run", town, "--semantics", "off")
    yield "localize", command("localize", work / "map", town, out="found")
    yield "segment", command("segment", town, out="labels")
    yield "similarity", command("similarity", town, out="matrix")
    yield "merge", command("merge", work / "first", work / "second")
    for ending in "pcd", "laz", "yaml", "csv":
        yield f"export .{ending}", command("export", work / "map", work / f"a.{ending}")
    yield "export --mesh", command("export", work / "map", work / "a.ply", "--mesh")
    yield "export --from", command("export", work / "map", work / "a.las", "--from", town)
    yield "refine", command("refine", work / "map", town)
    yield "import", command("import", work / "a.pcd", out="imported")
    yield "edit", command("edit", work / "map", "--level")
    yield "fleet, two parts", command("fleet", town, "--parts", 2, "--overlap", 2, out="fleet")
    for kind in "ros1", "mcap", "sqlite":
        write = getattr(messages, f"write_{kind}")
        bag = write(work / "bag", (("/points", cloud) for cloud in messages.clouds_of(town)))
        yield f"run, a bag in {kind}", command("run", bag)
        bag.unlink()
    yield "Python, add_all", seconds(lambda: module.Slam(work / "all.cairn").add_all(recording))
    yield "C++, scan by scan", seconds(lambda: subprocess.run(
        [CAIRN.with_name("map_recording"), town, work / "c.cairn"], check=True,
        capture_output=True))

    def one_by_one() -> None:
        with module.Slam(work / "python.cairn") as slam:
            for scan in recording:
                slam.add(scan)

    yield "Python, scan by scan", seconds(one_by_one)


def live(peer_type: type, town: Path, out: Path, duration: float, rate: float) -> str:
    """Plays one closed lap over and over, to a node that has one core."""
    clouds = list(messages.clouds_of(town))[:-1]  # The last is where the first is.
    with peer_type(["/diagnostics"]) as peer, peers.running(
            "taskset", "--cpu-list", max(os.sched_getaffinity(0)), CAIRN, peer.command,
            "--out", out, "--quiet", "--set", "sensor.mount=0 0 0") as node:
        peers.wait_for(lambda: peer.is_connected() and len(peer.heard["/diagnostics"]) > 1)
        start = time.monotonic()
        for i in range(sent := int(duration * rate)):
            time.sleep(max(start + i / rate - time.monotonic(), 0))
            peer.send("/points", messages.stamped(clouds[i % len(clouds)], i / rate, "lidar"))
        time.sleep(1)
        node.terminate()
        node.wait()
    summary = json.loads((out / "summary.json").read_text())
    return (f"{peer.command}: {summary['scans']} of {sent} scans of {clouds[0].width} points, "
            f"{summary['dropped']} dropped, {summary['loops']} loops, 99% out within "
            f"{summary['latency_p99_ms']} ms, {summary['peak_memory_mb']:.0f} MB")


def simulate_thinly(folder: Path, *drive: object) -> None:
    beams = ",".join(map(str, range(-22, 7, 2)))
    cairn("simulate", "--out", folder, "--overwrite", "--seed", 41, f"--elevations={beams}",
          "--columns", 450, "--speed", 14, "--rate", 5, "--cars", 0, *drive)


def merging(maps: int, work: Path) -> str:
    """Of one drive's parts, each of about 100 m. The second call has only the merges to do."""
    simulate_thinly(work / "long", "--block", 30 * maps)
    out = work / f"fleet-{maps}"
    words = ["fleet", work / "long", "--parts", maps, "--overlap", 3, "--out", out]
    cairn(*words)
    for folder in out.glob("work/merge-*"):
        shutil.rmtree(folder)
    spent = seconds(lambda: cairn(*words))
    peak_mb = max(json.loads(path.read_text())["peak_memory_mb"]
                  for path in out.glob("work/merge-*/summary.json"))
    return (f"merging {maps} maps: {spent:.1f} s, {peak_mb:.0f} MB, "
            f"{(out / 'summary.json').read_text()}")


def endurance(name: str, work: Path, *drive: object) -> str:
    """Follows a run by its map file."""
    simulate_thinly(work / "long", *drive)
    path, samples = work / name / "map.cairn", []
    with peers.running(CAIRN, "run", work / "long", "--out", path.parent, "--quiet") as run:
        peers.wait_for(path.exists)
        while run.poll() is None:
            time.sleep(0.1)
            with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(
                    f"{path.as_uri()}?mode=ro", uri=True)) as stored:
                samples.append((stored.execute("SELECT max(id) FROM scans").fetchone()[0] or 0,
                                time.monotonic()))
    summary = json.loads((path.parent / "summary.json").read_text())
    scans, first = np.unique([scan for scan, _ in samples], return_index=True)
    marks = np.linspace(0, scans[-1], 6)
    fifths = 1000 * np.diff(np.interp(marks, scans, np.array(samples)[first, 1])) / marks[1]
    return (f"{name}: {summary['scans']} scans, {summary['peak_memory_mb']:.0f} MB, a map of "
            f"{path.stat().st_size / 1e6:.1f} MB, {summary['loops']} loops, "
            f"a report of {path.with_name('report.html').stat().st_size / 1e6:.1f} MB in "
            f"{summary['report_seconds'] / summary['seconds']:.1%} of the time, "
            f"{summary['reference']['false']} false, ms per scan by fifths {fifths.round(1)}")


def large_scans(work: Path, beams: int, columns: int) -> str:
    angles = ",".join(map(str, np.linspace(-24.8, 2, beams)))
    cairn("simulate", "--out", work / "large", "--overwrite", "--seed", 42, "--laps", 0.1,
          f"--elevations={angles}", "--columns", columns)
    cairn("run", work / "large", "--out", work / "out", "--overwrite")
    summary = json.loads((work / "out/summary.json").read_text())
    return (f"{beams * columns} rays: {1000 * summary['seconds'] / summary['scans']:.0f} ms per "
            f"scan, {summary['peak_memory_mb']:.0f} MB, ATE {summary['reference']['ate_m']:.3f} m")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["offline", "ros1", "ros2"],
                        help="offline, ros1, ros2, endurance or merging")
    parser.add_argument("--live-seconds", type=float, default=30)
    arguments = parser.parse_args()
    with contextlib.ExitStack() as stack:
        work = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for name, (sensor, laps) in INPUTS.items() if "offline" in arguments.parts else ():
            town = work / sensor / "town"
            cairn("simulate", "--out", town, "--seed", 31, "--sensor", sensor, "--laps", laps)
            scans, base = len(np.loadtxt(town / "times.txt")), 0.0
            print(f"{name}, {scans} scans: ms per scan, and against `run`")
            for feature, spent in offline(town, town.parent):
                base = base or spent
                print(f"  {feature:24}{1000 * spent / scans:7.1f}{spent / base:7.2f}", flush=True)
        if "endurance" in arguments.parts:
            for name, block, laps in ("1 lap", 90, 1), ("50 laps", 90, 50), ("40 km", 12000, 1):
                print(endurance(name, work, "--block", block, "--laps", laps), flush=True)
            for beams, columns in (64, 2000), (256, 5000):
                print(large_scans(work, beams, columns), flush=True)
        for maps in (25, 50, 100) if "merging" in arguments.parts else ():
            print(merging(maps, work), flush=True)
        kinds = {"ros1": peers.Ros1Peer, "ros2": peers.Ros2Peer}
        nodes = [name for name in kinds if name in arguments.parts]
        if nodes:
            # The speed's swell takes 5 pi seconds, so at this speed the lap ends as it began.
            cairn("simulate", "--out", work / "lap", "--seed", 32, "--block", 60, "--laps", 1,
                  "--speed", (120 + 20 * np.pi) / (5 * np.pi), "--rate", 20, "--sweep", 0.05,
                  "--cars", 0, "--sway", 0)
            stack.enter_context(peers.ros_master(work))
        for name in nodes:
            print(live(kinds[name], work / "lap", work / name, arguments.live_seconds, 20))


main()
