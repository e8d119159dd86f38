"""The programs that the fuzzer compiles, and how one is built and run."""

import functools
import os
import random
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from common import PHASEVIEW, ROOT, Failure, run
from nests import nests_sources

# The instruction set, the CPU, and flags.
TARGETS: list[tuple[str, str, list[str]]] = [
    ("Thumb-1", "cortex-m0", []),
    ("Thumb-2", "cortex-m4", []),
    ("ARM", "cortex-a7", ["-marm"]),
    ("Thumb-1", "cortex-m0", []),
    ("Thumb-2", "cortex-a7", []),
    ("ARM", "xscale", []),
    ("Thumb-2", "cortex-m7", []),
]
# A pointer to a packed member is undefined behaviour, and Csmith takes such pointers.
CSMITH = "--no-packed-struct --no-argc --max-funcs 8 --max-block-depth 4 --max-array-dim 2".split()
CSMITH_STYLES = ["--no-volatiles", "--inline-function", "--no-unions", "--no-pointers"]
# A smaller program folds to nothing, and a larger one is slow to compile.
CSMITH_CHARACTERS = range(12_000, 60_000)
SHARING = os.environ | {"PATH": f"{Path(__file__).resolve().parent}/front-end:{os.environ['PATH']}"}
SHARING["PHASEVIEW_CACHE_MB"] = "0"  # no random recipe comes twice


@dataclass(frozen=True)
class Program:
    directory: Path
    sources: list[str]
    tuned: list[str]  # those that a recipe may be for
    flags: list[str]
    arguments: list[str]
    stdin: bytes


@dataclass(frozen=True)
class Function:
    name: str
    ways: int  # out of all its branches
    callees: list[str]


def csmith_program(seed: int, directory: Path) -> Program:
    dice, text = random.Random(seed), ""
    while len(text) not in CSMITH_CHARACTERS:
        styles = dice.sample(CSMITH_STYLES, seed % 3)
        text = run("csmith", "--seed", dice.getrandbits(31), *CSMITH, *styles, cwd=directory)
    (directory / "random.c").write_text(text)
    return Program(directory, ["random.c"], ["random.c"], ["-I/usr/include/csmith"], [], b"")


def nests_program(seed: int, directory: Path) -> Program:
    sources = ["nests.c", "driver.c"]
    for name, text in zip(sources, nests_sources(seed)):
        (directory / name).write_text(text)
    return Program(directory, sources, ["nests.c"], [], [], b"")


def copied_program(origin: Path, directory: Path) -> Program:
    """From the `sources`, `cflags`, `args` and `stdin` of its phaseview.ini. Without that file,
    `origin` is one C file or a directory of them."""
    settings = f"sources = {origin.name if origin.is_file() else '*.c'}\n"
    origin = origin.parent if origin.is_file() else origin
    shutil.copytree(origin, directory, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    if (origin / "phaseview.ini").exists():
        settings = (origin / "phaseview.ini").read_text()
    lines = re.findall(r"^(\w+) *= *(.*)$", settings, re.MULTILINE)
    words = {key: shlex.split(value) for key, value in lines}
    paths = [path for pattern in words["sources"] for path in sorted(origin.glob(pattern))]
    sources = [str(path.relative_to(origin)) for path in paths]
    return Program(
        directory,
        sources,
        sources,
        words.get("cflags", []),
        words.get("args", []),
        b"".join((origin / name).read_bytes() for name in words.get("stdin", [])),
    )


@functools.cache
def link_line(cpu: str) -> list[str]:
    """The linker's own command, with /dev/null for the objects, which saves starting a driver."""
    script = f'. "$0" && BUILD=$1 build {cpu} program.elf /dev/null -### 2>&1'
    commands = run("bash", "-c", script, ROOT / "tests/machine/lib.sh", PHASEVIEW.parent)
    return shlex.split(commands.splitlines()[-1])


def read_functions(ir: str) -> list[Function]:
    bodies = re.findall(r"^define [^@]*@([\w.]+)\((.*?)^}", ir, re.MULTILINE | re.DOTALL)
    defined = {name for name, _ in bodies}
    return [
        Function(
            name,
            2 * body.count("  br i1 ") + len(re.findall(r"^(  switch|    i\d+) ", body, re.M)),
            sorted(defined.intersection(re.findall(r"@([\w.]+)\(", body))),
        )
        for name, body in bodies
    ]


class Subject:
    """A program on one target, with the objects and the output of its -O0 build."""

    def __init__(self, program: Program, target: int) -> None:
        self.program = program
        self.instruction_set, self.cpu, self.target_flags = TARGETS[target % len(TARGETS)]
        self.header = f"phaseview-recipe 1\ncpu {self.cpu}\nllvm {llvm_version()}\n"
        self.objects = {source: f"plain-{i}.o" for i, source in enumerate(program.sources)}
        self.surveys: dict[str, list[Function]] = {}
        for source, output in self.objects.items():
            self.compile(source, "", "-O0", "-o", output)
        self.reference = self.outcome({}, seconds=1)

    def compile(self, source: str, recipe: str, *flags: str) -> str:
        """Returns the warnings."""
        words = [*self.program.flags, *self.target_flags, "-w", "-ffp-contract=off", *flags]
        return self.run_wrapper(recipe, [*words, "-c", source])

    def run_wrapper(self, recipe: str, arguments: list[str]) -> str:
        """Runs `phaseview cc`, and returns the warnings."""
        (self.program.directory / "fuzz.recipe").write_text(self.header + recipe)
        words = [str(PHASEVIEW), "cc", "--recipe", "fuzz.recipe", *arguments]
        done = subprocess.run(
            words, cwd=self.program.directory, env=SHARING, capture_output=True, text=True
        )
        if done.returncode != 0:
            raise Failure(f"{shlex.join(words)}\n{done.stderr}")
        return done.stderr

    def functions(self, source: str) -> list[Function]:
        if source not in self.surveys:
            front_end = "-O2 -S -emit-llvm -Xclang -disable-llvm-passes -o survey.ll"
            self.compile(source, "", *front_end.split())
            ir = (self.program.directory / "survey.ll").read_text()
            self.surveys[source] = read_functions(ir)
        return self.surveys[source]

    def format_link(self, objects: list[str]) -> list[str]:
        line = link_line(self.cpu)
        at = line.index("/dev/null")
        return [*line[:at], *objects, *line[at + 1 :], "--threads=1"]

    def outcome(self, replaced: dict[str, str], seconds: int = 10) -> tuple[int | None, bytes]:
        objects = list((self.objects | replaced).values())
        run(*self.format_link(objects), cwd=self.program.directory)
        return self.run_program(seconds)

    def run_program(self, seconds: int = 10) -> tuple[int | None, bytes]:
        """The exit status of program.elf, or None if there is none in time, and its output."""
        try:
            done = subprocess.run(
                ["prlimit", "--core=0", f"--cpu={seconds}", "qemu-arm", "-cpu", "max"]
                + ["program.elf", *self.program.arguments],
                cwd=self.program.directory,
                input=self.program.stdin,
                capture_output=True,
                timeout=seconds * 30,
            )
        except subprocess.TimeoutExpired:
            return None, b""
        return done.returncode, done.stdout


@functools.cache
def llvm_version() -> str:
    return run("llvm-config-22", "--version").strip()
