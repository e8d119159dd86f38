"""What each lever and algorithm is worth: short searches on one core each, with that part switched
off or replaced. The default runs with several seeds, whose spread tells what is noise."""

import os
import queue
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor

import programs
from common import Json, kept, main, phaseview, print_table, product_digest, progress, setting
from programs import Program

LEVERS = (
    "switches hints library nudges parameters inlining interleaving merging outlining "
    "borrowing learning effort memo patching pruning separation propagation thresholds"
)
VARIANTS = {f"seed-{seed}": ["--seed", str(seed)] for seed in (1, 2, 3)}
VARIANTS |= {lever: ["--seed", "1", "--without", lever] for lever in LEVERS.split()}
VARIANTS |= {
    name: ["--seed", "1", "--algorithm", name] for name in ("hill", "anneal", "random", "paper")
}

COUNTS = ("candidates", "simulations")

# A few hot functions decide a gain in speed, so that takes more programs than one in size.
SMALL_PROGRAMS = "fec gsm jsmn lz4 mbedtls stb-dxt"
PROGRAMS = {"balanced": SMALL_PROGRAMS, "speed": SMALL_PROGRAMS, "size": "cjson mbedtls speex zlib"}
IDLE = {"size": ["hints", "patching", "pruning"], "balanced": ["merging", "outlining"]}

free_cores: queue.Queue[int] = queue.Queue()


def search(program: Program, options: list[str]) -> Json:
    core = free_cores.get()
    os.sched_setaffinity(0, [core])  # of this thread, and so of its children
    try:
        progress(f"{program.name}: {' '.join(options)}")
        with tempfile.TemporaryDirectory() as store:
            report = phaseview("search", "--store", store, *options, cwd=program.directory)
    finally:
        free_cores.put(core)
    return {"gain": report["gain"], "counts": report["counts"]}


def result(program: Program, objective: str, variant: str) -> Json:
    options = ["--jobs", "1", "--time", setting("TIME", "30"), *VARIANTS[variant]]
    options += ["--objective", objective]
    inputs = (product_digest(), program.digest, options)
    return kept(f"levers-{program.name}", inputs, lambda: search(program, options))


def row(variant: str, results: list[Json]) -> list[object]:
    mean = 1 - statistics.geometric_mean(1 - each["gain"] for each in results)
    return [
        variant,
        *(f"{each['gain']:.1%}" for each in results),
        f"{mean:.1%}",
        *(f"{sum(each['counts'][key] for each in results):,}" for key in COUNTS),
    ]


def report_objective(objective: str) -> None:
    chosen = programs.chosen(PROGRAMS[objective])
    variants = setting("VARIANTS", "").split()
    variants = variants or [name for name in VARIANTS if name not in IDLE.get(objective, [])]
    with ThreadPoolExecutor(free_cores.qsize()) as pool:
        futures = {v: [pool.submit(result, p, objective, v) for p in chosen] for v in variants}
        rows = [row(variant, [f.result() for f in each]) for variant, each in futures.items()]
    heads = ["Seed, lever off, or algorithm", *(p.name for p in chosen), "Mean"]
    print_table(f"Gain: {objective}", [*heads, "Candidates", "Simulations"], rows)


def report() -> None:
    for core in os.sched_getaffinity(0):
        free_cores.put(core)
    for objective in setting("OBJECTIVES", "balanced size").split():
        report_objective(objective)


if __name__ == "__main__":
    main(report)
