"""How soon a search on real firmware has a checked gain, how well it keeps --time, and how much of
a long search's gain a short one reaches."""

import json
import os
import tempfile
from pathlib import Path

import images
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
    stopwatch,
)
from images import Image

CORE_COUNT = len(os.sched_getaffinity(0))
SHORT_SECONDS = 20
# It changes the code of any source, but LTO may discard it.
EDIT = "\n__attribute__((used)) static int added_by_edit(int x) { return x * 3; }\n"


def run_search(tree: Path, state_directory: Path, command: str, seconds: float) -> Json:
    """`state_directory` holds the store and the cache."""
    common = ["--json", "--store", str(state_directory / "store")]
    options = ["--seed", "1", "--lto"] if command == "search" else []
    words = [command, *common, *options, "--time", f"{seconds}s"]
    wall = stopwatch(lambda: run(PHASEVIEW, *words, cwd=tree, cache=state_directory / "cache"))
    events = json.loads(run(PHASEVIEW, "replay", *common))
    starts = [i for i, event in enumerate(events) if event["kind"] == "started"]
    started = events[starts[-1]]
    results = [event for event in events[starts[-1] :] if event["kind"] == "result"]
    gains = [result for result in results if result["gain"] > 0]
    if not gains:
        raise Failure(f"{command} in {tree} gained nothing in {seconds} s")
    # A resumed search's clock jumps when it starts, by the time that it had already run.
    jump = started["time"] - events[starts[-1] - 1]["time"] if started["resumed"] else 0
    return {"first_gain": gains[0]["time"] - jump, "wall": wall, "gain": results[-1]["gain"]}


def time_clean_build(image: Image, tree: Path) -> float:
    """With every core, and with the compiler called directly."""
    directory = tree / image.directory
    images.run_script(image.clean, directory, tree)
    script = f"export MAKEFLAGS=-j{CORE_COUNT} PATH={os.environ['PATH']}; {image.build}"
    return stopwatch(lambda: images.run_script(script, directory, tree))


def edit_largest_source(tree: Path) -> None:
    entries = json.loads((tree / "compile_commands.json").read_text())
    paths = [Path(entry["directory"], entry["file"]) for entry in entries]
    largest = max((path for path in paths if path.suffix == ".c"), key=os.path.getsize)
    with largest.open("a") as source:
        source.write(EDIT)


def measure_image(image: Image, seconds: float, long_seconds: float) -> Json:
    progress(f"{image.name}: latency")
    tree = WORK / "firmware-latency" / image.name
    images.configure_tree(image, tree)
    images.write_project_files(image, tree, images.build_image(image, tree))
    result: Json = {"build": time_clean_build(image, tree)}
    with tempfile.TemporaryDirectory() as name:
        if long_seconds:
            result["long"] = run_search(tree, Path(name, "long"), "search", long_seconds)
        result["cold"] = run_search(tree, Path(name), "search", seconds)
        result["resume"] = run_search(tree, Path(name), "resume", SHORT_SECONDS)
        edit_largest_source(tree)
        result["edit"] = run_search(tree, Path(name), "resume", SHORT_SECONDS)
    return result


def format_column(image: Image) -> dict[str, str]:
    seconds, long_seconds = float(setting("TIME", "60")), float(setting("LONG_TIME", "600"))
    inputs = (images.get_package_digest(image), product_digest(), seconds, long_seconds)
    result = kept(
        f"latency-{image.name}", inputs, lambda: measure_image(image, seconds, long_seconds)
    )
    cells = {"Clean build": f"{result['build']:.1f} s"}
    budgets = {"cold": seconds, "resume": SHORT_SECONDS, "edit": SHORT_SECONDS}
    for case, budget in budgets.items():
        first_gain = result[case]["first_gain"]
        cells[f"{case}: first gain"] = f"{first_gain:.1f} s ({first_gain / result['build']:.1f}x)"
        cells[
            f"{case}: wall time against --time {budget:g}s"
        ] = f"{result[case]['wall'] / budget:.2f}x"
    gain = result["cold"]["gain"]
    cells[f"Gain in {seconds:g} s"] = f"{gain:.1%}"
    if long_seconds:
        long_gain = result["long"]["gain"]
        cells[f"Gain in {long_seconds:g} s"] = f"{long_gain:.1%} ({gain / long_gain:.0%} reached)"
    return cells


def report() -> None:
    columns = {image.name: format_column(image) for image in images.select_images("nxt")}
    measures = next(iter(columns.values()))
    rows = [[measure, *(cells[measure] for cells in columns.values())] for measure in measures]
    print_table("Latency", ["Measure", *columns], rows)


if __name__ == "__main__":
    main(report)
