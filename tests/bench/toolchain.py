"""Builds, links and runs programs by hand: with the compilers, ld.lld and plain qemu-arm. Bytes
come from the linker's map. Of phaseview it uses only the start-up files and `measure`, and `cc`
in build_unpartitioned."""

import functools
import os
import re
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from common import (
    BUILD,
    HERE,
    PHASEVIEW,
    ROOT,
    Failure,
    Json,
    Word,
    kept,
    phaseview,
    product_digest,
    progress,
    run,
)
from programs import COMMON_FLAGS, Program

PICOLIBC = "/usr/lib/picolibc/arm-none-eabi"
LEVELS = ["-O1", "-O2", "-O3", "-Os", "-Oz"]
# The builds that define a baseline. The first one's -O2 gives the expected output.
BASELINE_BUILDS = {"clang": ["clang"], "both": ["clang", "clang-lto", "gcc", "gcc-lto"]}
PROFILE_RUNTIME = HERE / "profile" / "runtime.c"
NO_VALUE_PROFILE = ["-mllvm", "-disable-vp"]  # the runtime has only counters
MAP_LINE = re.compile(r"^ *\w+ +\w+ +(\w+) +\d+ ( {8})?(\S.*)$", re.MULTILINE)


class Figures(NamedTuple):
    bytes: int
    cycles: int

    def score(self, weight: float) -> float:
        return float(self.bytes**weight * self.cycles ** (1 - weight))


@dataclass(frozen=True)
class Target:
    triple: str
    flags: list[str]
    before: list[str]  # start-up files
    after: list[str]  # libraries and closing files


@functools.cache
def target_of(cpu: str) -> Target:
    triple = "arm-none-eabi" if cpu.startswith("cortex-m") else "arm-linux-gnueabihf"
    flags = [f"-mcpu={cpu}", "-mthumb", "-mfloat-abi=hard"]

    def ask(option: str) -> str:
        return run(f"{triple}-gcc", *flags, option).strip()

    def find(names: str) -> list[str]:
        return [ask(f"-print-file-name={name}") for name in names.split()]

    if triple == "arm-linux-gnueabihf":
        libraries = find("libm.a libgcc.a libgcc_eh.a libc.a crtend.o crtn.o")
        return Target(triple, flags, find("crt1.o crti.o crtbeginT.o"), libraries)
    folder = f"{PICOLIBC}/lib/{ask('-print-multi-directory')}"
    libraries = [f"{folder}/libc.a", f"{folder}/libsemihost.a", *find("libgcc.a")]
    start = [f"{BUILD}/libexec/phaseview-start.o"]
    return Target(triple, [*flags, f"-isystem{PICOLIBC}/include"], start, libraries)


def driver(program: Program, compiler: str) -> list[str]:
    target = target_of(program.cpu)
    if compiler.startswith("gcc"):
        return [f"{target.triple}-gcc", *target.flags, *program.flags]
    return ["clang-22", f"--target={target.triple}", *target.flags, *program.flags]


def compile_all(
    program: Program, compiler: str, flags: list[str], work: Path, launcher: Sequence[Word] = ()
) -> list[Path]:
    command = [*launcher, *driver(program, compiler), *flags]
    objects = [work / f"{index}.o" for index in range(len(program.sources))]
    for source, output in zip(program.sources, objects):
        run(*command, "-c", source, "-o", output, cwd=program.directory)
    return objects


def link(program: Program, objects: list[Path], elf: Path, *options: str) -> str:
    """Returns the map."""
    target = target_of(program.cpu)
    script = BUILD / "libexec" / "phaseview.ld"
    common = [
        "-static",
        "--gc-sections",
        "-znorelro",
        "--strip-debug",
        "--print-map",
        f"-T{script}",
    ]
    return run("ld.lld-22", *common, *options, *target.before, *objects, *target.after, "-o", elf)


def own_bytes(link_map: str) -> tuple[int, int]:
    """The code and the constants in flash that come from no library or start-up file."""
    code, constants, output = 0, 0, ""
    for size, indent, name in MAP_LINE.findall(link_map):
        if not indent:
            output = name
        elif output.endswith(".library") or re.search(r"\.a\(|/crt\w+\.o:|-start\.o:", name):
            continue
        elif output == ".text" and ":(" in name and not name.startswith("<internal>"):
            code += int(size, 16)
        elif output.startswith((".rodata", ".data", ".ARM.extab")) and ":(" in name:
            constants += int(size, 16)
    return code, constants


def output_of(program: Program, elf: Path) -> str:
    return run("qemu-arm", "-cpu", "max", elf, program.argument, timeout=60)


def check_output(program: Program, elf: Path, reference: str) -> None:
    output = output_of(program, elf)
    if output != reference:
        raise Failure(f"{elf.name} prints {output!r}, not {reference!r}")


def measure(program: Program, elf: Path) -> Json:
    return phaseview(
        "measure", "--cpu", program.cpu, "--args", program.argument, elf, cwd=elf.parent
    )


def link_and_measure(
    program: Program, objects: list[Path], elf: Path, baseline: str = "clang"
) -> Figures:
    size = sum(own_bytes(link(program, objects, elf))) - stock(program, baseline).constants
    return Figures(size, measure(program, elf)["cycles"])


def gcc_lto_object(
    program: Program,
    flags: list[str],
    objects: list[Path],
    work: Path,
    partition: str,
    launcher: Sequence[Word] = (),
) -> Path:
    """lld cannot read GCC's bytecode, and GCC keeps every global function in a partial link. So
    GCC links a program that starts at main, and this takes the object it compiled on the way."""
    alone = ["-static", "-nostdlib", "-Wl,--entry=main,--unresolved-symbols=ignore-all"]
    keep = ["-save-temps", f"-flto-partition={partition}"]
    run(
        *launcher, *driver(program, "gcc"), *flags, *alone, *keep, *objects, "-o", "whole", cwd=work
    )
    return work / ("whole.lto.o" if partition == "none" else "whole.ltrans0.ltrans.o")


@functools.cache
def collect_profile(program: Program, level: str) -> bytes:
    """The indexed profile of the workload. It is valid only for `level`, because clang inlines
    before it instruments."""
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        objects = compile_all(
            program, "clang", [level, "-fprofile-generate", *NO_VALUE_PROFILE], work
        )
        run(*driver(program, "clang"), "-c", PROFILE_RUNTIME, "-o", work / "runtime.o")
        link(program, [*objects, work / "runtime.o"], work / "counting.elf", "-znostart-stop-gc")
        raw_profile = bytes.fromhex(output_of(program, work / "counting.elf").splitlines()[-1])
        (work / "raw").write_bytes(raw_profile)
        run("llvm-profdata-22", "merge", work / "raw", "-o", work / "indexed")
        return (work / "indexed").read_bytes()


def measure_objects(program: Program, objects: list[Path], level: str, work: Path) -> Json:
    elf = work / "stock.elf"
    lto_level = f"--lto-O{level[2] if level[2].isdigit() else 2}"
    code, constants = own_bytes(link(program, objects, elf, lto_level))
    report = measure(program, elf)
    counts = {key: report[key] for key in ("cycles", "instructions")}
    return {"code": code, "constants": constants, "output": output_of(program, elf), **counts}


def build_level(program: Program, compiler: str, level: str) -> Json:
    """`compiler` is gcc, clang or clang-pgo, with an optional -lto."""
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        flags = [level, "-flto"] if compiler.endswith("-lto") else [level]
        if "-pgo" in compiler:
            (work / "profile").write_bytes(collect_profile(program, level))
            flags += [f"-fprofile-use={work}/profile", *NO_VALUE_PROFILE]
        objects = compile_all(program, compiler, flags, work)
        if compiler == "gcc-lto":
            objects = [gcc_lto_object(program, flags, objects, work, "one")]
        return measure_objects(program, objects, level, work)


@functools.cache
def measure_probe(cpu: str, compiler: str) -> Json:
    """Changes with the behaviour of the cycle model, the libraries and this script's build steps,
    but not with the layout of their source code."""
    probe = Program("probe", "", cpu, HERE / "probe", ["probe.c"], COMMON_FLAGS, "1", "")
    return build_level(probe, compiler, "-O2")


def read_cpu_settings(cpu: str) -> list[str]:
    """The words of the CPU's description, without its comments."""
    return re.sub(r"(?m)^\s*[#;].*", "", (ROOT / "cpus" / f"{cpu}.ini").read_text()).split()


@functools.cache
def build_levels(program: Program, compiler: str) -> Json:
    def build() -> Json:
        progress(f"{program.name}: building with {compiler}")
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            builds = pool.map(functools.partial(build_level, program, compiler), LEVELS)
            return dict(zip(LEVELS, builds))

    version = run(driver(program, compiler)[0], "--version")
    model = (read_cpu_settings(program.cpu), measure_probe(program.cpu, compiler))
    inputs = (program.digest, version, LEVELS, model)
    return kept(f"{program.name}-{compiler}", inputs, build)


class Stock(NamedTuple):
    output: str
    constants: int  # the least of any level: the part of every build that is no compiler's doing


def stock(program: Program, baseline: str = "clang") -> Stock:
    builds = [build_levels(program, compiler) for compiler in BASELINE_BUILDS[baseline]]
    constants = min(build["constants"] for by_level in builds for build in by_level.values())
    return Stock(builds[0]["-O2"]["output"], constants)


def levels(program: Program, compiler: str, baseline: str = "clang") -> dict[str, Figures]:
    reference, figures = stock(program, baseline), {}
    for level, build in build_levels(program, compiler).items():
        if build["output"] != reference.output:
            raise Failure(f"{compiler} {level} prints {build['output']!r}, unlike clang -O2")
        size = build["code"] + build["constants"] - reference.constants
        figures[level] = Figures(size, build["cycles"])
    return figures


def build_unpartitioned(program: Program, level: str) -> Figures:
    """GCC's LTO baseline as a search builds it, which differs from plain -flto in two ways.

    It has no partitions, so the functions are in another order. And variables keep the alignment of
    the program's own -O2, whereas -Os packs arrays. No flag sets that alignment, so -Os is built
    through `phaseview cc`, with a recipe that has nothing but the level."""

    def build() -> Json:
        with tempfile.TemporaryDirectory() as name:
            work = Path(name)
            flags, launcher = [level, "-flto"], list[Word]()
            if level == "-Os":
                version = run(driver(program, "gcc")[0], "-dumpfullversion").strip()
                lines = ["phaseview-recipe 2", f"cpu {program.cpu}", f"gcc {version}"]
                lines += ["lto added -O2", "plan Os", *(f"source {s}" for s in program.sources)]
                (work / "recipe").write_text("\n".join(lines) + "\n")
                flags, launcher = [], [PHASEVIEW, "cc", "--recipe", work / "recipe"]
            objects = compile_all(program, "gcc", flags, work, launcher)
            whole = gcc_lto_object(program, flags, objects, work, "none", launcher)
            return measure_objects(program, [whole], level, work)

    inputs = (product_digest(), program.digest, level)
    result = kept(f"{program.name}-unpartitioned", inputs, build)
    size = result["code"] + result["constants"] - stock(program, "both").constants
    return Figures(size, result["cycles"])


def best_level(
    program: Program, compiler: str, weight: float, baseline: str = "clang"
) -> tuple[str, Figures]:
    return min(levels(program, compiler, baseline).items(), key=lambda item: item[1].score(weight))
