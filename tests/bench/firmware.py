"""The firmware benchmark. Each image is built as shipped, at GCC's plain flags, and with a searched
recipe through `phaseview cc`. Every size is measured on the ELF file of such a build."""

import dataclasses
import shlex
import statistics
from collections.abc import Sequence
from pathlib import Path

import footprint
import images
from common import (
    PHASEVIEW,
    WORK,
    Failure,
    Json,
    kept,
    main,
    phaseview,
    print_table,
    processor_seconds,
    product_digest,
    progress,
    run,
    setting,
)
from images import Image
from programs import SETS
from toolchain import LEVELS

METRICS = {"own_code": "Own code", "flash": "Flash"}
CONFIGURATIONS = [*LEVELS, *(f"{level} -flto" for level in LEVELS)]
# An image with less than this share of the shipped own code has lost live code.
MINIMUM_CODE_SHARE = 0.5


@dataclasses.dataclass(frozen=True)
class Result:
    image: Image
    shipped: Json
    tuned: Json
    baselines: dict[str, Json]  # by flags; each has sizes or an "error"

    def find_best_flags(self, metric: str, allow_lto: bool = True) -> tuple[str, int]:
        sizes: dict[str, int] = {
            flags: build[metric]
            for flags, build in self.baselines.items()
            if "error" not in build and (allow_lto or "-flto" not in flags)
        }
        if not sizes:
            raise Failure(f"{self.image.name}: no plain flags give a valid image")
        return min(sizes.items(), key=lambda item: item[1])


def is_lto_enabled() -> bool:
    return setting("LTO", "1") != "0"


def get_elf(image: Image, tree: Path) -> Path:
    return tree / image.directory / image.elf


def build_and_measure(
    image: Image, tree: Path, flags: Sequence[str] = (), launcher: Sequence[str] = ()
) -> tuple[Json, list[images.Command]]:
    start_seconds = processor_seconds()
    commands = images.build_image(image, tree, flags, launcher)
    seconds = processor_seconds() - start_seconds
    elf = get_elf(image, tree)
    addresses = {symbol.name: symbol.address for symbol in footprint.read_symbols(elf)}
    return {**footprint.measure_footprint(elf), "seconds": seconds, "symbols": addresses}, commands


def find_defect(image: Image, build: Json, shipped: Json) -> str | None:
    """Why `build` is no valid program, although it linked."""
    for name in image.fixed_symbols.split():
        if name not in build["symbols"]:
            return f"lost {name}"
        if build["symbols"][name] != shipped["symbols"][name]:
            return f"moved {name}"
    if build["own_code"] < MINIMUM_CODE_SHARE * shipped["own_code"]:
        return "lost most code"
    return None


def get_build_inputs(image: Image) -> tuple[object, ...]:
    """What determines a build, for cache keys."""
    description = dataclasses.replace(image, set="", fixed_symbols="")
    return description, images.get_package_digest(image), run(images.GCC, "--version")


def measure_baseline(image: Image, tree: Path, flags: str, shipped: Json) -> Json:
    def build_with_flags() -> Json:
        progress(f"{image.name}: building with {flags}")
        try:
            # A new warning is no reason to leave a configuration out.
            return build_and_measure(image, tree, [*flags.split(), "-Wno-error"])[0]
        except Failure as failure:
            if "ld returned 1 exit status" not in str(failure):
                raise
            return {"error": "does not link", "diagnostics": str(failure)}

    # The shipped sizes are in the key so that a change in how sizes are measured invalidates it.
    inputs = (get_build_inputs(image), flags, [shipped[metric] for metric in METRICS])
    build = kept(f"firmware-{image.name}{flags.replace(' ', '')}", inputs, build_with_flags)
    defect = None if "error" in build else find_defect(image, build, shipped)
    return {"error": defect} if defect else build


def measure_tunable_share(elf: Path, rows: list[Json]) -> float:
    """The share of own functions' bytes in those that the search lists as tuned. Suffixes such as
    .constprop.0 are ignored, because their numbers differ between builds."""
    tuned_names = {row["name"].partition(".")[0] for row in rows if row["tuned"]}
    functions = footprint.list_own_functions(elf)
    sizes = {function.address: function.size for function in functions}
    tuned_addresses = {f.address for f in functions if f.name.partition(".")[0] in tuned_names}
    return sum(sizes[address] for address in tuned_addresses) / sum(sizes.values())


def search_and_rebuild(image: Image, tree: Path, link_command: str, options: list[str]) -> Json:
    progress(f"{image.name}: searching with {shlex.join(options)}")
    report = phaseview("search", "-p", ".", "--link", link_command, *options, cwd=tree)
    recipe, exported_elf = tree / "phaseview.recipe", tree / "exported.elf"
    run(PHASEVIEW, "export", "--recipe", recipe, "--elf", exported_elf, cwd=tree)
    # The build's clean step may delete the exported file.
    exported = footprint.read_loadable_bytes(exported_elf, tree)
    launcher = [str(PHASEVIEW), "cc", "--recipe", str(recipe)]
    build = build_and_measure(image, tree, launcher=launcher)[0]
    elf = get_elf(image, tree)
    return build | {
        "matches_export": footprint.read_loadable_bytes(elf, tree) == exported,
        "tunable_share": measure_tunable_share(elf, report["functions"]),
    }


def measure_image(image: Image) -> Result:
    """Leaves the search's store and recipe in firmware-runs/NAME."""
    tree = WORK / "firmware-runs" / image.name
    options = ["--objective", "size", "--no-run", *(["--lto"] if is_lto_enabled() else [])]
    options += ["--time", f"{setting('TIME', '300')}s", "--seed", "1"]
    options += shlex.split(setting("OPTIONS", ""))

    def tune_image() -> Json:
        progress(f"{image.name}: building as shipped")
        images.configure_tree(image, tree)
        shipped, commands = build_and_measure(image, tree)
        link_command = images.write_project_files(image, tree, commands)
        return {"shipped": shipped, "tuned": search_and_rebuild(image, tree, link_command, options)}

    inputs = (get_build_inputs(image), product_digest(), options)
    builds = kept(f"firmware-{image.name}", inputs, tune_image)
    shipped = builds["shipped"]
    baselines = {flags: measure_baseline(image, tree, flags, shipped) for flags in CONFIGURATIONS}
    return Result(image, shipped, builds["tuned"], baselines)


def list_faults(result: Result) -> list[str]:
    flags, best_flash = result.find_best_flags("flash", is_lto_enabled())
    flash = result.tuned["flash"]
    faults = [
        f"the tuned image has {flash:,} bytes of flash, but {name} has {limit:,}"
        for name, limit in (("the shipped build", result.shipped["flash"]), (flags, best_flash))
        if flash > limit
    ]
    if not result.tuned["matches_export"]:
        faults.append("the image from `phaseview cc` differs from that of `export --elf`")
    if defect := find_defect(result.image, result.tuned, result.shipped):
        faults.append(f"the tuned image {defect}")
    return faults


def get_size_ratios(result: Result, metric: str) -> list[float]:
    """The tuned size over the shipped size, and over that of the best flags."""
    best_size = result.find_best_flags(metric, is_lto_enabled())[1]
    return [result.tuned[metric] / size for size in (result.shipped[metric], best_size)]


def print_baselines(results: list[Result]) -> None:
    def format_cell(build: Json) -> str:
        return build.get("error") or f"{build['own_code']:,} / {build['flash']:,}"

    rows = [
        [flags, *(format_cell(result.baselines[flags]) for result in results)]
        for flags in CONFIGURATIONS
    ]
    heads = ["Flags", *(result.image.name for result in results)]
    print_table("GCC's plain flags: own code / flash, in bytes", heads, rows)


def print_sizes(results: list[Result], metric: str) -> None:
    rows = []
    for result in results:
        flags, best_size = result.find_best_flags(metric, is_lto_enabled())
        sizes = [f"{size:,}" for size in (result.shipped[metric], best_size, result.tuned[metric])]
        gains = [f"{1 - ratio:.1%}" for ratio in get_size_ratios(result, metric)]
        rows.append([result.image.name, result.image.set, result.image.cpu, flags, *sizes, *gains])
    heads = ["Image", "Set", "CPU", "Best flags", "Shipped", "At best flags", "Tuned"]
    print_table(f"{METRICS[metric]}, in bytes", [*heads, "Over shipped", "Over best flags"], rows)


def print_builds(results: list[Result]) -> None:
    rows = []
    for result in results:
        flags = result.find_best_flags("flash", is_lto_enabled())[0]
        builds = (result.shipped, result.baselines[flags], result.tuned)
        seconds = [f"{build['seconds']:.1f}" for build in builds]
        slowdown = f"{result.tuned['seconds'] / result.shipped['seconds']:.2f}x"
        rows.append([result.image.name, f"{result.tuned['tunable_share']:.1%}", *seconds, slowdown])
    heads = ["Image", "Tunable", "Shipped", "Best flags", "phaseview cc", "Against shipped"]
    print_table("Tunable share of own code, and processor seconds of a build", heads, rows)


def print_summary(results: list[Result]) -> None:
    rows = []
    for set_name in SETS:
        members = [result for result in results if result.image.set == set_name]
        for metric, title in METRICS.items() if members else []:
            columns = zip(*(get_size_ratios(result, metric) for result in members))
            gains = [f"{1 - statistics.geometric_mean(ratios):.1%}" for ratios in columns]
            rows.append([f"{set_name} ({len(members)})", title, *gains])
    print_table("Geometric means", ["Images", "Size", "Over shipped", "Over best flags"], rows)


def print_report() -> None:
    results, faults = [], []
    for image in images.select_images("all"):
        try:
            result = measure_image(image)
            faults += [f"{image.name}: {fault}" for fault in list_faults(result)]
            results.append(result)
        except Failure as failure:
            faults.append(f"{image.name}: left out: {failure}")
            progress(faults[-1])
    if results:
        print_baselines(results)
        for metric in METRICS:
            print_sizes(results, metric)
        print_builds(results)
        print_summary(results)
    if faults:
        raise Failure("these checks failed:\n" + "\n".join(faults))


if __name__ == "__main__":
    main(print_report)
