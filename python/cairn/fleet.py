#!/usr/bin/python3
"""Map many recordings, or the parts of one, and merge the maps in a tree.

  cairn fleet car1.bag car2.bag car3.bag --out city
  cairn fleet drive.bag --parts 8 --out drive --scheduler tcp://head:8786
"""

import argparse
import csv
import fcntl
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

MAPS_PER_MERGE = 4
WHOLE_FILES = ("map.cairn", "report.html", "config.yaml")
ROW_FILES = ("poses_kitti.txt", "poses_tum.txt", "status.csv", "poses_geo.csv", "loops.csv")
RESULTS = (*WHOLE_FILES, *ROW_FILES, "parts.csv", "summary.json")


class Failure(Exception):
    def __init__(self, cause: str, status: int = 2) -> None:
        super().__init__(cause, status)
        self.cause, self.status = cause, status


class Part(NamedTuple):
    recording: str
    first: int
    end: int


@dataclass(frozen=True)
class Job:
    """A command whose results go to `folder`, which is named after all that they depend on."""

    words: tuple[str, ...]
    folder: Path
    parts: tuple[Part, ...]


def call(*words: object) -> str:
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True,
                          errors="replace")
    if done.returncode != 0:
        said = done.stderr.strip().splitlines() or [f"ended with status {done.returncode}"]
        raise Failure(said[-1].removeprefix("cairn: "), 2 if done.returncode == 2 else 1)
    return done.stdout


def carry_out(words: Sequence[str], folder: str) -> tuple[str, int]:
    """On a worker. The folder appears whole, so a job can be cut short, or done twice at once."""
    target = Path(folder)
    if target.exists():
        return "", 0
    with tempfile.TemporaryDirectory(prefix="partial-", dir=target.parent) as partial:
        try:
            call(*words, "--out", Path(partial, "out"))
            if json.loads(Path(partial, "out/summary.json").read_text()).get("interrupted"):
                return "it was stopped", 1
            Path(partial, "out").rename(target)
        except Failure as failure:
            return failure.cause, failure.status
        except OSError as error:
            if not target.exists():
                return str(error), 1
    return "", 0


def fingerprint(path: Path) -> list[object]:
    """Changes when a file, or one in a folder, does."""
    files = [path] if path.is_file() else sorted(
        Path(folder, name) for folder, _, names in os.walk(path, followlinks=True)
        for name in names)
    return [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]


class Fleet:
    def __init__(self, arguments: argparse.Namespace, executor: Executor) -> None:
        self.arguments, self.executor = arguments, executor
        self.work: Path = arguments.out / "work"
        self.failures: list[Failure] = []
        self.options = [f"--set={setting}" for setting in arguments.set]
        self.options += [f"--config={arguments.config}"] if arguments.config else []
        self.reading = [f"--topic={arguments.topic}"] if arguments.topic else []
        self.common = [call(arguments.cairn, "--version"),
                       fingerprint(arguments.config) if arguments.config else None]

    def say(self, message: str) -> None:
        if not self.arguments.quiet:
            print(message, file=sys.stderr)

    def leave_out(self, failure: Failure) -> None:
        print(failure.cause, file=sys.stderr)
        self.failures.append(failure)

    def job(self, words: Sequence[str], parts: Sequence[Part], source: object = None) -> Job:
        key = hashlib.sha256(json.dumps([words, self.options, self.common, source]).encode())
        return Job((self.arguments.cairn, *words, *self.options),
                   self.work / f"{words[0]}-{key.hexdigest()[:16]}", tuple(parts))

    def cut(self, recording: Path) -> list[Job]:
        """Each part begins early, so that it has settled where it takes over."""
        info = json.loads(call(self.arguments.cairn, "info", recording, *self.reading))
        if "points_per_scan" not in info:
            raise Failure("is a map, and no recording")
        scans = info["scans"]
        overlap = round(self.arguments.overlap * scans / max(info["duration_s"], 0.01 * scans))
        count = max(1, min(self.arguments.parts, scans // max(overlap, 1)))
        ends = [scans * i // count for i in range(count + 1)]
        parts = [Part(str(recording), max(0, first - overlap), end)
                 for first, end in zip(ends, ends[1:])]
        source = fingerprint(recording)
        return [self.job(["run", part.recording, f"--scans={part.first}:{part.end}",
                          *self.reading], [part], source) for part in parts]

    def do(self, jobs: Sequence[Job], what: str, fail: Callable[[Job, Failure], None]) -> list[Job]:
        """Returns those that are done."""
        due = [job for job in jobs if not job.folder.exists()]
        if len(due) < len(jobs):
            self.say(f"{what}: {len(jobs) - len(due)} of {len(jobs)} were done before")
        threads = 1 if self.arguments.scheduler else max(1, self.arguments.workers // len(jobs))
        futures = {self.executor.submit(carry_out, [*job.words, f"--threads={threads}"],
                                        str(job.folder)): job for job in due}
        for count, future in enumerate(as_completed(futures), len(jobs) - len(due) + 1):
            error = future.exception()
            cause, status = (f"{error!r}", 1) if error else future.result()
            if status != 0:
                fail(futures[future], Failure(cause, status))
            self.say(f"{what}: {count} of {len(jobs)}")
        return [job for job in jobs if job.folder.exists()]

    def map_all(self) -> list[Job]:
        def fail(job: Job, failure: Failure) -> None:
            recording, first, end = job.parts[0]
            self.leave_out(Failure(f"{recording}, scans {first}:{end}, is left out: "
                                   f"{failure.cause}", failure.status))

        jobs: list[Job] = []
        for recording in dict.fromkeys(self.arguments.recordings):
            try:
                jobs += self.cut(recording)
            except Failure as failure:
                self.leave_out(Failure(f"{recording} is left out: {failure.cause}", failure.status))
        maps = self.do(jobs, "Mapping", fail) if jobs else []
        if not maps:
            raise Failure("no recording could be mapped")
        return maps

    def merge_all(self, maps: list[Job]) -> Job:
        def fail(_: Job, failure: Failure) -> None:
            raise Failure(f"a merge failed: {failure.cause}", failure.status)

        while len(maps) > 1:
            groups = [maps[i:i + MAPS_PER_MERGE] for i in range(0, len(maps), MAPS_PER_MERGE)]
            maps = [group[0] if len(group) == 1 else
                    self.job(["merge", *(str(job.folder) for job in group)],
                             [part for job in group for part in job.parts]) for group in groups]
            self.do([job for job, group in zip(maps, groups) if len(group) > 1], "Merging", fail)
        return maps[0]


def number_scans(parts: Sequence[Part]) -> list[tuple[int, bool]]:
    """For each scan of the map: its number among the recordings', and whether it is a repeat."""
    numbers: dict[tuple[str, int], int] = {}
    scans = []
    for recording, first, end in parts:
        for scan in range(first, end):
            is_repeat = (recording, scan) in numbers
            scans.append((numbers.setdefault((recording, scan), len(numbers)), is_repeat))
    return scans


def renumbered(name: str, lines: list[str], scans: Sequence[tuple[int, bool]]) -> list[str]:
    """A result file's lines, without the scans that two parts share."""
    if not name.endswith(".csv"):
        return [line for line, (_, is_repeat) in zip(lines, scans, strict=True) if not is_repeat]
    columns = 2 if name == "loops.csv" else 1
    kept = lines[:1]
    for line in lines[1:]:
        fields = line.split(",")
        if columns == 2 or not scans[int(fields[0])][1]:
            numbers = [str(scans[int(field)][0]) for field in fields[:columns]]
            kept.append(",".join(numbers + fields[columns:]))
    return kept


def write_results(root: Job, fleet: Fleet) -> None:
    out: Path = fleet.arguments.out
    scans = number_scans(root.parts)
    pieces = json.loads(call(fleet.arguments.cairn, "info", root.folder))["parts"]
    with tempfile.TemporaryDirectory(prefix="partial-", dir=fleet.work) as partial:
        for name in WHOLE_FILES:
            shutil.copyfile(root.folder / name, Path(partial, name))
        for name in filter(lambda name: (root.folder / name).exists(), ROW_FILES):
            lines = (root.folder / name).read_text().splitlines(keepends=True)
            Path(partial, name).write_text("".join(renumbered(name, lines, scans)))
        with open(Path(partial, "parts.csv"), "w", newline="") as file:
            firsts = accumulate((part.end - part.first for part in root.parts), initial=0)
            csv.writer(file).writerows([(*Part._fields, "first_in_map"),
                                        *((*part, at) for part, at in zip(root.parts, firsts))])
        Path(partial, "summary.json").write_text(json.dumps({
            "scans": sum(not is_repeat for _, is_repeat in scans), "maps": len(root.parts),
            "unconnected_parts": pieces,
            "left_out": [failure.cause for failure in fleet.failures]}, indent=2) + "\n")
        for name in RESULTS:
            (out / name).unlink(missing_ok=True)
            if Path(partial, name).exists():
                Path(partial, name).rename(out / name)
    for folder in fleet.work.glob("partial-*"):
        shutil.rmtree(folder, ignore_errors=True)
    if pieces > 1:
        print(f"The map has {pieces} parts that no loop connects; they lie side by side.",
              file=sys.stderr)
    fleet.say(f"The results are in {out}")


@contextmanager
def workers_of(arguments: argparse.Namespace) -> Iterator[Executor]:
    if not arguments.scheduler:
        pool = ThreadPoolExecutor(arguments.workers)
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
        return
    try:
        distributed = import_module("distributed")
    except ImportError as error:
        raise Failure(f"--scheduler needs Dask's `distributed` for {sys.executable}", 1) from error
    with distributed.Client(arguments.scheduler, timeout=20) as client:
        yield client.get_executor(pure=False)


@contextmanager
def claimed(out: Path, overwrite: bool) -> Iterator[None]:
    """Holds the lock that Cairn's other commands take on their folder."""
    out.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(out, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise Failure(f"{out}: another command is writing to it") from error
        is_foreign = any((out / name).exists() for name in RESULTS) and not (
            out / "parts.csv").exists()
        if is_foreign and not overwrite:
            raise Failure(f"{out}: holds other results; choose another --out or --overwrite")
        (out / "work").mkdir(exist_ok=True)
        yield
    finally:
        os.close(descriptor)


def parse(words: Sequence[str] | None) -> argparse.Namespace:
    def absolute(text: str) -> Path:
        return Path(text).resolve()

    def count(text: str) -> int:
        if not 1 <= int(text) <= 100_000:
            raise ValueError
        return int(text)

    parser = argparse.ArgumentParser("cairn fleet", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("recordings", nargs="+", type=absolute, metavar="INPUT", help="the first gives the frame")
    add("--out", required=True, type=absolute, metavar="DIR", help="run it again to go on")
    add("--parts", type=count, default=1, metavar="N", help="cut each recording into so many")
    add("--overlap", type=count, default=12, metavar="SECONDS", help="of those parts (12)")
    add("--scheduler", metavar="ADDRESS", help="of a Dask cluster that sees the same files")
    add("--workers", type=count, default=len(os.sched_getaffinity(0)), metavar="N",
        help="local processes, without a scheduler")
    add("--cairn", default=str(Path(sys.argv[0]).resolve().with_name("cairn")), metavar="FILE",
        help="the program, if not the one beside this")
    add("--config", type=absolute, metavar="FILE", help="as for cairn run")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="with absolute paths")
    add("--topic", metavar="NAME", help="of the clouds")
    add("--overwrite", action="store_true", help="replace another command's results")
    add("--quiet", action="store_true", help="only warnings and errors")
    return parser.parse_args(words)


def main(words: Sequence[str] | None = None) -> int:
    arguments = parse(words)
    try:
        with claimed(arguments.out, arguments.overwrite), workers_of(arguments) as executor:
            fleet = Fleet(arguments, executor)
            write_results(fleet.merge_all(fleet.map_all()), fleet)
    except (Failure, OSError) as error:
        failure = error if isinstance(error, Failure) else Failure(str(error), 1)
        print(f"cairn: {failure.cause}", file=sys.stderr)
        return failure.status
    except KeyboardInterrupt:
        print("cairn: stopped; the same command goes on from here", file=sys.stderr)
        return 1
    return max((failure.status for failure in fleet.failures), default=0)


if __name__ == "__main__":
    sys.exit(main())
