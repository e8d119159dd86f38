"""The gain benchmark. Each search's objects are exported, linked by hand and run under plain
qemu-arm. Every figure in the report comes from such a link, none from the search's own word."""

import math
import shlex
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import programs
import toolchain
from common import (
    PHASEVIEW,
    Failure,
    Json,
    kept,
    main,
    phaseview,
    print_table,
    product_digest,
    progress,
    run,
    setting,
)
from programs import Program
from toolchain import Figures

WEIGHTS = {"balanced": 0.5, "size": 1.0, "speed": 0.0}
TOLERANCE = 0.01  # between a search's figure and a hand build's
TIE_TOLERANCE = 0.001  # equal code can differ in padding and in the cycles of start-up
BASELINE = "both"
# The builds of each column, which shows the best of them.
COMPARISON_BUILDS = {
    "clang": ["clang", "clang-lto"],
    "GCC": ["gcc", "gcc-lto"],
    "clang PGO": ["clang-pgo"],
    "clang PGO -flto": ["clang-pgo-lto"],
}
COLUMNS = ["phaseview", "Over own compiler", *COMPARISON_BUILDS]
OWN_COLUMNS = {"llvm": "clang", "gcc": "GCC"}
DEFAULT_OBJECTIVES = {"llvm": " ".join(WEIGHTS), "gcc": "size speed"}


def list_objects(program: Program, directory: Path) -> list[Path]:
    """In the order of their sources, as the search links them."""
    indexes = {Path(source).stem: index for index, source in enumerate(program.sources)}
    return sorted(directory.glob("*.o"), key=lambda path: (indexes.get(path.stem, 0), path))


def search_and_link(
    program: Program, options: list[str], baseline: str = "clang", command: str = "search"
) -> Json:
    progress(f"{program.name}: {command} {shlex.join(options)}")
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        start = time.monotonic()
        report = phaseview(command, "--store", work / "store", *options, cwd=program.directory)
        seconds = time.monotonic() - start
        outputs = ["--objects", ".", "--elf", "exported.elf"]
        run(PHASEVIEW, "export", "--store", work / "store", *outputs, cwd=work)
        elf = work / "by-hand.elf"
        figures = toolchain.link_and_measure(program, list_objects(program, work), elf, baseline)
        toolchain.check_output(program, elf, toolchain.stock(program, baseline).output)
        exported = toolchain.measure(program, work / "exported.elf")
    del report["functions"]
    return {
        "report": report,
        "seconds": seconds,
        "linked": figures,
        "measured": [exported["bytes"], exported["cycles"]],
    }


def pair_baselines(program: Program, compiler: str, report: Json) -> tuple[Json, Figures]:
    """A baseline as the search reports it, and this script's equivalent build. The search runs
    LLVM's LTO itself, without lld, so there a level without LTO is compared."""
    reported = report["stock"]
    level = reported["level"].removesuffix(" -flto")
    if level != reported["level"]:
        if compiler == "gcc":
            return reported, toolchain.build_unpartitioned(program, level)
        reported = next(each for each in report["levels"] if each["level"] in toolchain.LEVELS)
        level = reported["level"]
    levels = toolchain.levels(program, COMPARISON_BUILDS[OWN_COLUMNS[compiler]][0], BASELINE)
    return reported, levels["-O2" if level == "own flags" else level]


def disagreements(result: Json, stock: Json, stock_build: Figures, constants: int) -> list[str]:
    """`measure` must agree exactly. A hand link can differ a little in padding and cache misses.
    Its bytes exclude `constants`, the minimum over this script's builds, whereas the search's
    exclude the minimum over its own."""
    best = result["report"]["best"]
    offset = result["report"]["common_constants"] - constants
    hand_best, hand_stock = (each | {"bytes": each["bytes"] + offset} for each in (best, stock))
    checks = [
        ("measure on the exported program", best, Figures(*result["measured"]), 0.0),
        ("the objects linked by hand", hand_best, Figures(*result["linked"]), TOLERANCE),
        (f"{stock['level']} built by hand", hand_stock, stock_build, TOLERANCE),
    ]
    return [
        f"{reported[figure]} {figure} reported, but {value} from {name}"
        for name, reported, figures, tolerance in checks
        for figure, value in figures._asdict().items()
        if not math.isclose(reported[figure], value, rel_tol=tolerance)
    ]


def find_best_flags(program: Program, builds: list[str], weight: float) -> tuple[str, Figures]:
    candidates = {
        f"{build.split('-')[0]} {level}{' -flto' * build.endswith('-lto')}": figures
        for build in builds
        for level, figures in toolchain.levels(program, build, BASELINE).items()
    }
    return min(candidates.items(), key=lambda item: item[1].score(weight))


def score_comparison_builds(program: Program, weight: float) -> dict[str, float]:
    """By column title. A column with a profile is left out if it cannot be built."""
    scores = {}
    for title, builds in COMPARISON_BUILDS.items():
        try:
            scores[title] = find_best_flags(program, builds, weight)[1].score(weight)
        except Failure as failure:
            if title in OWN_COLUMNS.values():
                raise
            progress(f"{program.name}: no figure for {title}: {failure}")
    return scores


def assess(program: Program, objective: str, compiler: str) -> Json:
    """Scores as ratios to that of the best flags, and what is wrong with the result."""
    options = ["--objective", objective, "--time", setting("TIME", "60"), "--seed", "1"]
    options += ["--compiler", compiler, "--lto", *shlex.split(setting("OPTIONS", ""))]
    inputs = (product_digest(), program.digest, options)
    result = kept(
        f"{program.name}-{objective}", inputs, lambda: search_and_link(program, options, BASELINE)
    )

    weight = WEIGHTS[objective]
    level, stock = find_best_flags(program, toolchain.BASELINE_BUILDS[BASELINE], weight)
    best = Figures(*result["linked"])
    scores = {"phaseview": best.score(weight)} | score_comparison_builds(program, weight)
    ratios = {title: score / stock.score(weight) for title, score in scores.items()}
    own_column = OWN_COLUMNS[compiler]
    ratios["Over own compiler"] = scores["phaseview"] / scores[own_column]
    baselines = pair_baselines(program, compiler, result["report"])
    faults = disagreements(result, *baselines, toolchain.stock(program, BASELINE).constants)
    if ratios["Over own compiler"] > 1 + TIE_TOLERANCE:
        faults.append(f"behind the best flags of {own_column}")
    figures = {"level": level, "stock": stock, "best": best, "seconds": result["seconds"]}
    return figures | {"ratios": ratios, "faults": faults}


def gain_text(ratio: float | None, objective: str) -> str:
    if ratio is None:
        return ""
    return f"{1 / ratio:.3f}x" if objective == "speed" else f"{1 - ratio:.1%}"


def print_programs(objective: str, results: list[tuple[Program, Json]]) -> None:
    rows = [
        [
            program.name,
            program.set,
            program.cpu,
            result["level"],
            f"{result['stock'].bytes:,} -> {result['best'].bytes:,}",
            f"{result['stock'].cycles:,} -> {result['best'].cycles:,}",
            f"{result['seconds']:.0f} s",
            *(gain_text(result["ratios"].get(column), objective) for column in COLUMNS),
        ]
        for program, result in results
    ]
    heads = ["Program", "Set", "CPU", "Best flags", "Bytes", "Cycles", "Search", *COLUMNS]
    print_table(f"Gain over the best flags: {objective}", heads, rows)


def summary_rows(objective: str, results: list[tuple[Program, Json]]) -> list[list[object]]:
    averages: dict[str, Callable[[list[float]], float]] = {
        "geometric mean": statistics.geometric_mean,
        "median": statistics.median,
    }
    rows: list[list[object]] = []
    for name in [*programs.SETS, "all"]:
        ratios = [result["ratios"] for program, result in results if name in (program.set, "all")]
        for kind, average in averages.items() if ratios else []:
            columns = [[each[title] for each in ratios if title in each] for title in COLUMNS]
            gains = [gain_text(average(each) if each else None, objective) for each in columns]
            rows.append([objective, f"{name} ({len(ratios)})", kind, *gains])
    return rows


def report() -> None:
    compiler = setting("COMPILER", "llvm")
    if compiler not in OWN_COLUMNS:
        raise Failure(f"COMPILER must be {' or '.join(OWN_COLUMNS)}")
    objectives = setting("OBJECTIVES", DEFAULT_OBJECTIVES[compiler]).split()
    if not set(objectives) <= set(WEIGHTS):
        raise Failure(f"the objectives are {', '.join(WEIGHTS)}")
    chosen = programs.chosen("all")
    summary, faults = [], []
    for objective in objectives:
        results = []
        for program in chosen:
            try:
                results.append((program, result := assess(program, objective, compiler)))
                faults += [f"{program.name}, {objective}: {fault}" for fault in result["faults"]]
            except Failure as failure:
                faults.append(f"{program.name}, {objective}: left out: {failure}")
                progress(faults[-1])
        print_programs(objective, results)
        summary += summary_rows(objective, results)
    print_table("Summary", ["Objective", "Programs", "Average", *COLUMNS], summary)
    if faults:
        raise Failure("these checks failed:\n" + "\n".join(faults))


if __name__ == "__main__":
    main(report)
