"""How time and memory grow with the functions of a generated program, the files of a GCC project
and the entries of a compile database; and SQLite's amalgamation under --no-run. Each store is then
read by other commands."""

import json
import os
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from common import (
    PHASEVIEW,
    WORK,
    Failure,
    Json,
    kept,
    main,
    print_table,
    product_digest,
    progress,
    run,
    setting,
    source_tree,
    stopwatch,
)

STATEMENTS = [
    "for (unsigned i = 0; i < {small}; i++) x += table[(x + i) & 63] * {large};",
    "x = x & {small} ? x >> 1 ^ {large} : x * 3 + {small};",
    "for (unsigned i = 0; i < (x & 15); i++) table[i + {small}] ^= x + i * {large};",
    "switch (x & 3) {{ case 0: x += {large}; break; case 1: x /= {small}; break; default: x++; }}",
    "while (x % {small} && x > {large}) x -= x >> 2;",
]
DEFAULT_CASES = "functions-100 functions-1000 files-30 files-300 entries-500 entries-5000 sqlite"
READERS = {
    "replay": ["replay", "--json"],
    "list": ["list"],
    "show": ["show"],
    "export": ["export", "--objects", "objects"],
}


def generated_function(index: int, choices: random.Random) -> str:
    lines = [
        choices.choice(STATEMENTS).format(
            small=choices.randint(3, 40), large=choices.randint(100, 99999)
        )
        for _ in range(choices.randint(3, 8))
    ]
    return f"static unsigned f{index}(unsigned x) {{\n" + "\n".join(lines) + "\nreturn x;\n}\n"


def generated_program(count: int) -> str:
    """One file, the hard case for splitting. Calls go through a table, so none is inlined away."""
    choices = random.Random(count)
    functions = "".join(generated_function(index, choices) for index in range(count))
    names = ", ".join(f"f{index}" for index in range(count))
    return f"""#include <stdio.h>
static unsigned table[64];
{functions}
unsigned (*steps[])(unsigned) = {{{names}}};
int main(void) {{
  unsigned x = 1;
  for (int i = 0; i < 20 * {count}; i++) x = steps[i % {count}](x) * 1664525u + 1013904223u;
  return printf("%08x\\n", x) < 0;
}}
"""


def write_functions(count: int, directory: Path) -> None:
    (directory / "program.c").write_text(generated_program(count))


def write_files(count: int, directory: Path) -> None:
    """One function in each, and a compile database for GCC."""
    choices = random.Random(1)
    entries = []
    for index in range(count):
        name = f"unit{index}.c"
        function = generated_function(index, choices).removeprefix("static ")
        (directory / name).write_text(f"extern unsigned table[64];\n{function}")
        command = f"arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -Os -c {name}"
        entries.append({"directory": str(directory), "file": name, "command": command})
    (directory / "compile_commands.json").write_text(json.dumps(entries))


def write_amalgamation(directory: Path) -> None:
    tree = source_tree("sqlite3")
    if not (tree / "sqlite3.c").exists():
        run("./configure", cwd=tree)
        run("make", "sqlite3.c", cwd=tree)
    shutil.copy(tree / "sqlite3.c", directory / "program.c")


def children_of(pid: int) -> list[int]:
    found = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True)
    return [int(word) for word in found.stdout.split()]


def tree_memory(pid: int) -> int:
    """Bytes that a process and its descendants hold, with shared pages counted once."""
    total = sum(tree_memory(child) for child in children_of(pid))
    with suppress(OSError):  # it may end at any moment
        for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
            total += int(line.split()[1]) * 1024 if line.startswith("Pss:") else 0
    return total


def watched_search(directory: Path, options: list[str]) -> Json:
    command = [str(PHASEVIEW), "search", "--json", "--seed", "1", *options]
    environment = os.environ | {"PHASEVIEW_CACHE_DIR": str(directory / "cache")}
    peak, start = 0, time.monotonic()
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile("w+") as errors:
        with subprocess.Popen(
            command, cwd=directory, env=environment, stdout=output, stderr=errors
        ) as search:
            while search.poll() is None:
                peak = max(peak, tree_memory(search.pid))
                time.sleep(0.2)
        seconds = time.monotonic() - start
        output.seek(0)
        errors.seek(0)
        if search.returncode != 0:
            raise Failure(f"the search in {directory} failed:\n{errors.read()[-2000:]}")
        report = json.load(output)
    return {
        "functions": len(report["functions"]),
        "candidates": report["counts"]["candidates"],
        "gain": report["gain"],
        "seconds": seconds,
        "peak": peak,
    }


def measure(name: str, write_input: Callable[[Path], None], options: list[str]) -> Json:
    progress(f"scale: {name}")
    directory = WORK / "scale" / name
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    write_input(directory)
    result = watched_search(directory, options)
    store = (directory / ".phaseview").rglob("*")
    result["store"] = sum(path.stat().st_size for path in store if path.is_file())
    for reader, words in READERS.items():
        result[reader] = stopwatch(lambda: run(PHASEVIEW, *words, cwd=directory))
    return result


def result_of(case: str) -> Json:
    kind, _, count = case.partition("-")
    generations = ["--generations", setting("GENERATIONS", "2")]
    write_input: Callable[[Path], None]
    if case == "sqlite":
        write_input = write_amalgamation
        options = ["program.c", "--no-run", "--objective", "size", "--time", setting("TIME", "300")]
    elif kind == "functions" and count.isdigit():
        write_input = partial(write_functions, int(count))
        options = ["program.c", "--cpu", "cortex-m4", *generations]
    elif kind in ("files", "entries") and count.isdigit():
        write_input = partial(write_files, int(count))
        named_sources = ["unit0.c", "unit1.c"] if kind == "entries" else []
        options = ["-p", ".", "--no-run", *named_sources, *generations]
    else:
        raise Failure(f"no case {case}; give sqlite, functions-N, files-N or entries-N")
    inputs = (product_digest(), options)
    return kept(f"scale-{case}", inputs, lambda: measure(case, write_input, options))


def row(case: str) -> list[object]:
    result = result_of(case)
    return [
        case,
        result["functions"],
        result["candidates"],
        f"{result['gain']:.1%}",
        f"{result['seconds']:.1f} s",
        *(f"{result[size] / 2**20:.1f} MB" for size in ("peak", "store")),
        *(f"{result[reader]:.2f} s" for reader in READERS),
    ]


def report() -> None:
    rows = [row(case) for case in setting("CASES", DEFAULT_CASES).split()]
    heads = ["Case", "Functions", "Candidates", "Gain", "Search", "Peak memory", "Store", *READERS]
    print_table("Scale", heads, rows)


if __name__ == "__main__":
    main(report)
