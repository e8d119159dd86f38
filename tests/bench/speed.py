"""The speed benchmark: phaseview against the baseline script, and against itself on one core.
Every figure is a ratio of two measurements made one after the other."""

import json
import os
import statistics
import tempfile
import time
from pathlib import Path

import baseline
import programs
import toolchain
from common import (
    PHASEVIEW,
    Failure,
    Json,
    kept,
    main,
    print_table,
    product_digest,
    progress,
    run,
    setting,
    stopwatch,
)
from programs import Program
from toolchain import Figures

BALANCED = 0.5
CORES = min(len(os.sched_getaffinity(0)), 2)


def timed_search(program: Program, cores: int, *options: str) -> tuple[Json, list[Json], float]:
    """The report, the events and the seconds by the clock."""
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    with tempfile.TemporaryDirectory() as store:
        common = ["--json", "--store", store]
        search = ["search", *common, "--seed", "1", "--jobs", str(cores), *options]
        start = time.monotonic()
        report = run("taskset", "-c", allowed, PHASEVIEW, *search, cwd=program.directory)
        seconds = time.monotonic() - start
        return json.loads(report), json.loads(run(PHASEVIEW, "replay", *common)), seconds


def time_to_gain(events: list[Json], gain: float) -> float | None:
    """When a checked result first had this gain."""
    times = [e["time"] for e in events if e["kind"] == "result" and e["gain"] >= gain]
    return min(times, default=None)


def executed_share(events: list[Json]) -> float:
    """The share of the generations, and so of the candidates, that went to functions that run."""
    rows = [row for event in events if event["kind"] == "functions" for row in event["rows"]]
    executed = {row["id"] for row in rows if row["executed"]}
    pairs = [pair for e in events if e["kind"] == "progress" for pair in e["generations"]]
    generations: dict[int, int] = dict(pairs)
    if not any(generations.get(function) for function in executed):
        raise Failure("the search finished no generation; raise TIME")
    return sum(generations.get(function, 0) for function in executed) / sum(generations.values())


def against_script(program: Program, gain: float, *options: str) -> Json:
    report, events, _ = timed_search(program, CORES, "--time", setting("TIME", "60"), *options)
    started = next(event["time"] for event in events if event["kind"] == "started")
    counts = report["counts"]
    return {
        "rate": counts["candidates"] / (report["seconds"] - started),
        "caught_up": time_to_gain(events, gain),
        "simulations": counts["simulations"] / (counts["candidates"] * executed_share(events)),
    }


def build_and_run(program: Program) -> None:
    with tempfile.TemporaryDirectory() as name:
        elf = Path(name) / "stock.elf"
        toolchain.link(program, toolchain.compile_all(program, "clang", ["-O2"], elf.parent), elf)
        toolchain.output_of(program, elf)


def script_result(program: Program, seconds: float) -> Json:
    progress(f"{program.name}: the baseline script, for {seconds:g} s")
    stock = toolchain.best_level(program, "clang", BALANCED)[1]
    script = baseline.tune(program, seconds)
    best = Figures(*script["best"])
    return script | {"gain": 1 - best.score(BALANCED) / stock.score(BALANCED)}


def race(program: Program, seconds: float) -> Json:
    script = script_result(program, seconds)
    progress(f"{program.name}: phaseview")
    target = max(script["gain"], 0)  # the script's user could always keep stock
    return {
        "cores": CORES,
        "script": script,
        "paper": against_script(program, target, "--algorithm", "paper"),
        "default": against_script(program, target),
    }


def race_cells(program: Program) -> dict[str, str]:
    seconds = float(setting("SCRIPT_TIME", "600"))
    inputs = (product_digest(), program.digest, seconds, setting("TIME", ""))
    result = kept(f"race-{program.name}", inputs, lambda: race(program, seconds))
    script = result["script"]
    cells = {
        "Cores for the script and for phaseview": str(result["cores"]),
        "Script: candidates a second": f"{script['rate']:.1f}",
        "Script: candidates that failed": f"{script['failed']:.1%}",
        f"Script: gain after {seconds:g} s": f"{script['gain']:.1%}",
    }
    for name in ("paper", "default"):
        rate, caught_up = result[name]["rate"], result[name]["caught_up"]
        cells[f"{name}: candidates a second"] = f"{rate:.0f} ({rate / script['rate']:.0f}x)"
        cells[f"{name}: time to the script's gain"] = (
            f"{caught_up:.1f} s (1/{seconds / caught_up:.0f})" if caught_up else "not reached"
        )
        cells[f"{name}: simulations against naive"] = f"{result[name]['simulations']:.1%}"
    return cells


def on_two_cores(program: Program, budget: list[str]) -> Json:
    progress(f"{program.name}: one core and two")
    alone = timed_search(program, 1, *budget)[2]
    _, events, seconds = timed_search(program, 2, *budget)
    return {
        "speed_up": alone / seconds,
        "first": time_to_gain(events, -1),
        "first_gain": time_to_gain(events, 1e-9),
        "build": stopwatch(lambda: build_and_run(program)),
    }


def median_on_two_cores(program: Program, budget: list[str]) -> Json:
    """A shared machine's speed can change between the two searches of a pair."""
    pairs = [on_two_cores(program, budget) for _ in range(3)]
    return {key: statistics.median(pair[key] for pair in pairs) for key in pairs[0]}


def core_cells(program: Program) -> dict[str, str]:
    budget = ["--generations", setting("GENERATIONS", "20")]
    inputs = (product_digest(), program.digest, budget)
    result = kept(f"cores-{program.name}", inputs, lambda: median_on_two_cores(program, budget))
    cells = {"Two cores against one": f"{result['speed_up']:.2f}x"}
    for key, title in (("first", "First checked result"), ("first_gain", "First checked gain")):
        cells[
            f"{title} against -O2"
        ] = f"{result[key]:.2f} s ({result[key] / result['build']:.1f}x)"
    return cells


def column(program: Program) -> dict[str, str]:
    parts = setting("PARTS", "race cores").split()
    cells = race_cells(program) if "race" in parts else {}
    return cells | (core_cells(program) if "cores" in parts and CORES > 1 else {})


def report() -> None:
    columns = {program.name: column(program) for program in programs.chosen("gsm")}
    measures = next(iter(columns.values()))
    rows = [[measure, *(cells[measure] for cells in columns.values())] for measure in measures]
    print_table("Speed", ["Measure", *columns], rows)


if __name__ == "__main__":
    main(report)
