"""Watches one long search of the example for growth in memory, descriptors and scratch space.
TIME is in seconds."""

import os
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from common import PHASEVIEW, ROOT, WORK, Failure, main, print_table, processor_seconds, setting

PERIODS = 6
COLUMNS = ["phaseview, MB", "largest worker, MB", "descriptors", "scratch, KB"]
# What each peak may gain from the first half of the search to the second: a run in progress holds a
# few descriptors and files that a sample may just miss, and so may a worker's last second before it
# is replaced.
ALLOWANCES = [8, 16, 8, 512]


def megabytes(process: Path) -> float:
    return int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def sample(process: Path, scratch: Path) -> list[float]:
    ids = " ".join(path.read_text() for path in process.glob("task/*/children")).split()
    children = [Path("/proc", child) for child in ids]
    workers = [child for child in children if "phaseview-work" in (child / "comm").read_text()]
    return [
        megabytes(process),
        max(map(megabytes, workers), default=0),
        sum(len(os.listdir(each / "fd")) for each in [process, *workers]),
        sum(path.lstat().st_blocks / 2 for path in scratch.rglob("*")),
    ]


def watch(directory: Path, seconds: int) -> list[list[float]]:
    scratch = directory / "scratch"
    scratch.mkdir()
    words = [str(PHASEVIEW), "search", "--time", str(seconds), "--jobs", setting("JOBS", "1")]
    samples = []
    with subprocess.Popen(
        words, cwd=directory, env=os.environ | {"TMPDIR": str(scratch)}
    ) as search:
        while search.poll() is None:
            with suppress(OSError):  # a process or a file went while it was looked at
                samples.append(sample(Path("/proc", str(search.pid)), scratch))
            time.sleep(1)
    if search.returncode != 0 or any(scratch.iterdir()):
        raise Failure("the search failed, or left scratch files")
    return samples


def peaks(samples: list[list[float]], parts: int) -> list[list[float]]:
    bounds = [len(samples) * part // parts for part in range(parts + 1)]
    return [[max(column) for column in zip(*samples[a:b])] for a, b in zip(bounds, bounds[1:])]


def soak() -> None:
    seconds, directory = int(setting("TIME", "1800")), WORK / "soak"
    shutil.rmtree(directory, ignore_errors=True)
    shutil.copytree(ROOT / "examples/sensor", directory, ignore=shutil.ignore_patterns(".*"))
    samples = watch(directory, seconds)
    rows = [
        [f"{seconds * (part + 1) / PERIODS / 60:g}", *(f"{peak:.0f}" for peak in row)]
        for part, row in enumerate(peaks(samples, PERIODS))
    ]
    title = f"Peaks of a search that got {processor_seconds():.0f} s of CPU"
    print_table(title, ["up to minute", *COLUMNS], rows)
    for name, allowance, early, late in zip(COLUMNS, ALLOWANCES, *peaks(samples, 2)):
        if late > early + allowance:
            raise Failure(f"{name} grew from {early:.0f} to {late:.0f}")


if __name__ == "__main__":
    main(soak)
