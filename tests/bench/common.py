"""What the benchmarks share: their settings, running commands, kept results and tables."""

import functools
import hashlib
import json
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("BUILD") or ROOT / "build").resolve()
WORK = Path(os.environ.get("BENCH_DIR") or BUILD / "bench").resolve()
PHASEVIEW = BUILD / "phaseview"

Json = dict[str, Any]
Word = str | Path | int | float


class Failure(Exception):
    """A command or a check failed; the text says which."""


def setting(name: str, default: str) -> str:
    """A variable from the environment, where make puts those of its command line."""
    return os.environ.get(name) or default


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run(
    *words: Word, cwd: Path | None = None, timeout: float | None = None, cache: Path | None = None
) -> str:
    """The command's standard output. Without a `cache`, phaseview starts from an empty one."""
    command = [str(word) for word in words]
    try:
        with tempfile.TemporaryDirectory() as empty_cache:
            done = subprocess.run(
                command,
                cwd=cwd,
                env=os.environ | {"PHASEVIEW_CACHE_DIR": str(cache or empty_cache)},
                timeout=timeout,
                stdin=subprocess.DEVNULL,
                capture_output=True,
            )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(str(error)) from error
    if done.returncode != 0:
        errors = done.stderr.decode(errors="replace")[-2000:]
        raise Failure(f"{shlex.join(command)[:300]}: status {done.returncode}\n{errors}")
    return done.stdout.decode(errors="replace")


def stopwatch(work: Callable[[], object]) -> float:
    start = time.monotonic()
    work()
    return time.monotonic() - start


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def phaseview(*words: Word, cwd: Path) -> Json:
    report: Json = json.loads(run(PHASEVIEW, words[0], "--json", *words[1:], cwd=cwd))
    return report


def source_tree(package: str) -> Path:
    """A Debian package's patched source, fetched the first time."""
    tree = WORK / "packages" / package
    if not tree.exists():
        progress(f"fetching {package}")
        run(ROOT / "scripts" / "fetch-source", package, tree)
    return tree


def digest_of(paths: Iterable[Path]) -> str:
    contents = (path.read_bytes() for path in sorted(paths) if path.is_file())
    return hashlib.sha256(b"".join(contents)).hexdigest()


@functools.cache
def machine_digest() -> str:
    """Changes with the cycle models, but not with the search."""
    return digest_of([*(ROOT / "cpus").rglob("*"), *(ROOT / "engine" / "machine").rglob("*")])


@functools.cache
def product_digest() -> str:
    """Tells builds of phaseview apart, so that one's results are never shown as another's."""
    return digest_of([PHASEVIEW, *(BUILD / "libexec").iterdir()]) + machine_digest()


def kept(name: str, inputs: object, measure: Callable[[], Json]) -> Json:
    """The result of `measure`, kept on disk under its inputs so that a stopped run continues."""
    key = hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]
    path = WORK / "results" / f"{name}-{key}.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(measure(), indent=1))
        partial.rename(path)
    result: Json = json.loads(path.read_text())
    return result


def print_table(title: str, heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, aligned for a terminal."""
    cells = [list(heads)] + [[str(cell) for cell in row] for row in rows]
    widths = [max(3, *map(len, column)) for column in zip(*cells)]
    cells.insert(1, ["-" * width for width in widths])
    print(f"\n{title}\n")
    for row in cells:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths)) + " |")


def main(body: Callable[[], None]) -> None:
    try:
        body()
    except Failure as failure:
        sys.exit(f"benchmark: {failure}")
    except KeyboardInterrupt:
        sys.exit("benchmark: stopped; run it again to continue")
