"""Prediction on programs that the models have not seen. docs/predict.md explains the table.

PARTS picks some of `profile` (predict), `cc` (cc --predict) and `paper` (the papers' methods beside
those); `static` (predict --static), `seeding` and `loop-search` are not among the defaults.
Times are wall times with one job, because the CPU time of a compiler's forks is not
reported to its parent.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import gain
import toolchain
from common import PHASEVIEW, ROOT, Json, Word, digest_of, kept, main, phaseview, print_table
from common import product_digest, progress, run, setting, stopwatch
from programs import Program, chosen

PARTS = setting("PARTS", "profile cc paper").split()
OBJECTIVES = setting("OBJECTIVES", "size speed").split()
DRIVERS = {"gcc": "gcc", "llvm": "clang"}
BUILD_LEVELS = {"gcc": {"size": "-Os", "speed": "-O3"}, "llvm": {"size": "-Oz", "speed": "-O3"}}
PAPER = ["--algorithm", "paper"]


def get_cached(program: Program, inputs: object, measure: Callable[[], Json]) -> Json:
    models = digest_of((ROOT / "models").iterdir())
    return kept(
        f"{program.name}-predict", (product_digest(), models, program.digest, inputs), measure
    )


def time_clean_build(program: Program, compiler: str) -> float:
    """The seconds to compile, link and run the program with its own flags."""
    with tempfile.TemporaryDirectory() as name:
        start, work = time.monotonic(), Path(name)
        toolchain.link(
            program, toolchain.compile_all(program, DRIVERS[compiler], [], work), work / "a.elf"
        )
        toolchain.output_of(program, work / "a.elf")
        return time.monotonic() - start


def assess_with_profile(program: Program, compiler: str, objective: str, paper: bool) -> Json:
    """`ratio` and `search_ratio` are scores over that of the best level, LTO included."""
    options = ["--objective", objective, "--compiler", compiler, "--lto", "--jobs", "1"]
    options += PAPER * paper

    def measure() -> Json:
        result = gain.search_and_link(program, options, gain.BASELINE, "predict")
        return result | {"time": result["seconds"] / time_clean_build(program, compiler)}

    result, weight = get_cached(program, options, measure), gain.WEIGHTS[objective]
    builds = gain.COMPARISON_BUILDS[gain.OWN_COLUMNS[compiler]]
    best_level = gain.find_best_flags(program, builds, weight)[1]
    return {
        "ratio": toolchain.Figures(*result["linked"]).score(weight) / best_level.score(weight),
        "search_ratio": gain.assess(program, objective, compiler)["ratios"]["Over own compiler"],
        "time": result["time"],
    }


def build_without_run(program: Program, compiler: str, level: str, options: list[str]) -> Json:
    """The plain compiler and `cc` take turns at each file, so that load affects both alike."""
    progress(f"{program.name}: {compiler} {level} {' '.join(options)}")
    with tempfile.TemporaryDirectory() as name:
        work, plain_seconds, seconds = Path(name), 0.0, 0.0
        launcher: list[Word] = [PHASEVIEW, "cc", "--predict", *options]
        if "--static" in options:
            launcher = [PHASEVIEW, "cc", "--recipe", work / "recipe"]
            words = [*options, "--compiler", compiler, "--jobs", "1", f"--recipe={work}/recipe"]
            flags = ["--", *program.flags, level]
            seconds = stopwatch(lambda: phaseview("predict", *words, *flags, cwd=program.directory))
        objects = [work / f"{index}.o" for index in range(len(program.sources))]
        for source, output in zip(program.sources, objects):
            command: list[Word] = [*toolchain.driver(program, DRIVERS[compiler]), level]
            command += ["-c", source, "-o", output]
            plain_seconds += stopwatch(partial(run, *command, cwd=program.directory))
            seconds += stopwatch(partial(run, *launcher, *command, cwd=program.directory))
        figures = toolchain.link_and_measure(program, objects, work / "a.elf", gain.BASELINE)
        expected_output = toolchain.stock(program, gain.BASELINE).output
        toolchain.check_output(program, work / "a.elf", expected_output)
    return {"linked": figures, "time": seconds / plain_seconds}


def assess_without_run(program: Program, compiler: str, objective: str, options: list[str]) -> Json:
    """`ratio` is the score over that of the compiler's best level without LTO, and `own_ratio` over
    that of the level that the build names."""
    level, weight = BUILD_LEVELS[compiler][objective], gain.WEIGHTS[objective]
    measure = partial(build_without_run, program, compiler, level, options)
    result = get_cached(program, (compiler, level, options), measure)
    levels = toolchain.levels(program, DRIVERS[compiler], gain.BASELINE)
    figures = toolchain.Figures(*result["linked"])
    return {
        "ratio": figures.score(weight) / min(each.score(weight) for each in levels.values()),
        "own_ratio": figures.score(weight) / levels[level].score(weight),
        "bytes": figures.bytes / levels[level].bytes,
        "time": result["time"],
    }


Method = Callable[[Program], Json]


def list_methods(compiler: str, objective: str) -> dict[str, Method]:
    """The method of Wu et al. is for speed alone, and a build's level is never balanced."""
    with_profile = partial(assess_with_profile, compiler=compiler, objective=objective)
    without_run = partial(assess_without_run, compiler=compiler, objective=objective)
    methods: dict[str, Method] = {}
    if "profile" in PARTS:
        methods["predict"] = partial(with_profile, paper=False)
        if "paper" in PARTS:
            methods["predict, Dubach et al."] = partial(with_profile, paper=True)
    if "cc" in PARTS and objective != "balanced":
        methods["cc --predict"] = partial(without_run, options=[])
        if "paper" in PARTS and objective == "speed":
            methods["cc --predict, Wu et al."] = partial(without_run, options=PAPER)
    if "static" in PARTS and objective != "balanced":
        methods["predict --static"] = partial(without_run, options=["--static"])
    return methods


def summarize(results: list[Json], objective: str) -> list[str]:
    def get_mean(key: str) -> float | None:
        values = [result[key] for result in results if key in result]
        return statistics.geometric_mean(values) if values else None

    ratio = statistics.geometric_mean(result["ratio"] for result in results)
    search_ratio, growth = get_mean("search_ratio"), get_mean("bytes")
    return [
        gain.gain_text(ratio, objective),
        f"{(1 - ratio) / (1 - search_ratio):.0%}" if search_ratio and search_ratio < 1 else "",
        gain.gain_text(max(result["ratio"] for result in results), objective),
        f"{get_mean('time'):.1f}x",
        gain.gain_text(get_mean("own_ratio"), objective),
        f"{growth - 1:+.1%}" if growth else "",
    ]


def report_prediction(compilers: list[str]) -> None:
    programs = chosen("set-aside")
    summary, details = [], []
    for compiler in compilers:
        for objective in OBJECTIVES:
            for name, assess in list_methods(compiler, objective).items():
                results = [assess(program) for program in programs]
                summary.append([compiler, objective, name, *summarize(results, objective)])
                gains = [gain.gain_text(result["ratio"], objective) for result in results]
                details.append([compiler, objective, name, *gains])
    if not summary:
        return
    keys = ["Compiler", "Objective", "Method"]
    print_table("Gain over the best level", keys + [each.name for each in programs], details)
    heads = ["Gain", "Share of the search's", "Worst program", "Time"]
    print_table("Summary", [*keys, *heads, "Over the build's level", "Its bytes"], summary)


def search(program: Program, options: list[str]) -> Json:
    def measure() -> Json:
        progress(f"{program.name}: searching with {' '.join(options)}")
        with tempfile.TemporaryDirectory() as store:
            report = phaseview("search", "--store", store, *options, cwd=program.directory)
        return {"gain": report["gain"]}

    return get_cached(program, options, measure)


def compare_searches(title: str, common: list[list[str]], option: str, values: list[str]) -> None:
    rows = [
        [program.name, " ".join(words)]
        + [f"{search(program, [*words, '--seed', '1', option, v])['gain']:.1%}" for v in values]
        for program in chosen("set-aside")
        for words in common
    ]
    print_table(title, ["Program", "Options", *(f"{option} {value}" for value in values)], rows)


def report() -> None:
    compilers = setting("COMPILER", "gcc llvm").split()
    report_prediction(compilers)
    if "seeding" in PARTS:
        budget = ["--generations", setting("GENERATIONS", "1")]
        searches = [
            ["--compiler", compiler, "--objective", objective, *budget]
            for compiler in compilers
            for objective in OBJECTIVES
        ]
        compare_searches("Gain at equal generations", searches, "--model", ["none", "shipped"])
    if "loop-search" in PARTS:
        searches = [["--objective", "speed", "--time", f"{setting('TIME', '20')}s"]]
        compare_searches("Gain at equal time", searches, "--granularity", ["hybrid", "loop"])


if __name__ == "__main__":
    main(report)
