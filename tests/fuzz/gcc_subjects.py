"""The programs that the fuzzer compiles with GCC, and how one is built and run.

A generated program is small, defines no global symbol and needs no C library. Copies of it under
different recipes therefore share one `phaseview cc` command, one link and one run."""

import functools
import random
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from common import BUILD, PHASEVIEW, ROOT, run
from gcc_recipes import CLONE_SUFFIXES, format_entry
from nests import MARGIN, SIZE, kernel
from recipes import Decision
from subjects import CSMITH_STYLES, Function, Program, copied_program


class Target(NamedTuple):
    instruction_set: str
    compiler: str
    cpu: str
    flags: str


BARE_METAL, LINUX = "arm-none-eabi-gcc", "arm-linux-gnueabihf-gcc"
TARGETS = [
    Target("Thumb-1", BARE_METAL, "cortex-m0", "-mthumb"),
    Target("Thumb-2", BARE_METAL, "cortex-m4", "-mthumb -mfloat-abi=hard"),
    Target("ARM", LINUX, "cortex-a7", "-marm -mfpu=neon-vfpv4"),
    Target("Thumb-1", BARE_METAL, "cortex-m23", "-mthumb"),
    Target("Thumb-2", LINUX, "cortex-a7", "-mthumb -mfpu=neon-vfpv4"),
    Target("ARM", BARE_METAL, "xscale", "-marm"),
    Target("Thumb-2", BARE_METAL, "cortex-m7", "-mthumb -mfloat-abi=hard"),
]
CSMITH_OPTIONS = """--no-packed-struct --no-argc --concise --max-funcs 3 --max-block-depth 3
    --max-array-dim 2 --max-array-len-per-dim 4 --max-expr-complexity 4""".split()
CSMITH_SIZES = range(3_000, 8_000)
CSMITH_HEADER = """#include <limits.h>
#include <stdint.h>
#define STATIC static
#define UNDEFINED(value) (value)
#define LOG_INDEX
#define LOG_EXEC
#define FUNC_NAME(name) safe_##name
#define assert(condition)
#include <csmith/safe_math.h>
#define transparent_crc(value, name, verbose) record_value(value)
#define platform_main_begin()
#define platform_main_end(checksum, verbose)
#define crc32_gentab()
#define printf(...)
#define main run_program
"""
NESTS_HEADER = f"""#define N {SIZE}
#define printf(format, n, arrays, sum) record_value(arrays), record_value(sum)
unsigned hash(const void *data, unsigned size);
static unsigned state = 1;
static unsigned next(void) {{ return (state = state * 1664525u + 1013904223u) >> 9; }}
"""
PROLOGUE = """void record_value(unsigned long long value);
static int run_program(void);
static int (*entry)(void) __attribute__((used, section("programs"))) = run_program;
"""


def generate_csmith_source(seed: int, directory: Path) -> str:
    """Preprocessed and without the unused arithmetic functions, which are slow to parse."""
    generator, text = random.Random(seed), ""
    while len(text) not in CSMITH_SIZES:
        options = [*CSMITH_OPTIONS, *generator.sample(CSMITH_STYLES, seed % 3)]
        text = run("csmith", "--seed", generator.getrandbits(31), *options, cwd=directory)
    (directory / "csmith.h").write_text(CSMITH_HEADER)
    (directory / "csmith.c").write_text(text)
    preprocess = [BARE_METAL, "-E", "-P", "-ffreestanding", "-idirafter", "/usr/include"]
    return re.sub(
        r"^static\s+\w+\s+\(?(safe_\w+)\)?\s*\(.*?^}\n",
        lambda definition: definition[0] if definition[1] in text else "",
        run(*preprocess, "csmith.c", cwd=directory),
        flags=re.MULTILINE | re.DOTALL,
    )


def generate_nests_source(seed: int, _: Path) -> str:
    generator = random.Random(seed)
    nest, call = kernel(generator, 0)
    attribute = generator.choice(["__attribute__((noipa))", "__attribute__((noinline))", ""])
    loop = f"for (int n = 1; n <= N - {MARGIN}; n += 7) {call}"
    return f"{NESTS_HEADER}static {attribute} {nest}int run_program(void) {{ {loop} return 0; }}\n"


GENERATORS = {"csmith": generate_csmith_source, "nests": generate_nests_source}


@dataclass(frozen=True)
class Batch:
    """Configurations that are built into one image. Only a generated program has several."""

    flags: list[str]  # the level is first
    lto: str  # "added", "own", or empty
    sources: list[str]  # the tuned ones
    recipes: list[list[Decision]]  # empty for the plain build


@functools.cache
def get_compiler_version(compiler: str) -> str:
    return run(compiler, "-dumpfullversion").strip()


@functools.cache
def build_runtime(target: Target, directory: Path) -> str:
    output = str(directory / f"runtime-{TARGETS.index(target)}.o")
    flags = [f"-mcpu={target.cpu}", *target.flags.split(), "-O2", "-ffreestanding", "-c"]
    run(target.compiler, *flags, ROOT / "tests/cases/fuzz-runtime.c", "-o", output)
    return output


def get_library_flags(target: Target) -> list[str]:
    if target.compiler == LINUX:
        return ["-static", "-lm"]
    if target.instruction_set == "ARM":
        return ["--specs=rdimon.specs", "-lm"]
    start = [f"-T{BUILD}/libexec/phaseview.ld", f"{BUILD}/libexec/phaseview-start.o"]
    return ["--specs=picolibc.specs", "--oslib=semihost", "-nostartfiles", *start]


def count_outcomes(path: Path) -> dict[str, int]:
    """The number of branch outcomes of each function in the output of -fdump-tree-cfg."""
    parts = re.split(r"^;; Function .*\(([\w.]+), funcdef_no.*", path.read_text(), flags=re.M)
    return {
        name: 2 * len(re.findall(r"^  if \(", body, re.MULTILINE))
        + sum(
            len(set(re.findall(r"<L\d+>", switch)))
            for switch in re.findall(r"^  switch .*", body, re.MULTILINE)
        )
        for name, body in zip(parts[1::2], parts[2::2])
    }


def read_call_graph(path: Path, outcome_counts: dict[str, int]) -> list[Function]:
    """The functions that the output of -fcallgraph-info defines."""
    text, name = path.read_text(), r'"(?:[^":]*:)?([\w.]+)"'
    defined = re.findall(rf'^node: {{ title: {name} label: "[^"]*" }}', text, re.MULTILINE)
    calls = set(re.findall(rf"sourcename: {name} targetname: {name}", text))
    return [
        Function(
            caller,
            outcome_counts.get(caller, 0),
            [callee for callee in defined if (caller, callee) in calls],
        )
        for caller in defined
    ]


class GccSubject:
    """A program on one target, with the objects and the output of its reference build."""

    def __init__(self, origin: str, seed: int, directory: Path) -> None:
        self.target = target = TARGETS[seed % len(TARGETS)]
        self.directory, self.is_generated = directory, origin in GENERATORS
        if self.is_generated:
            (directory / "program.c").write_text(PROLOGUE + GENERATORS[origin](seed, directory))
            self.program = Program(directory, ["program.c"], ["program.c"], [], [], b"")
            runtime = build_runtime(target, directory.parent)
            self.link_flags = ["-nostdlib", "-static", runtime, "-lgcc"]
        else:
            self.program = copied_program(Path(origin), directory)
            self.link_flags = get_library_flags(target)
        self.command = [target.compiler, f"-mcpu={target.cpu}", *target.flags.split(), "-w"]
        self.command += ["-ffp-contract=off", *self.program.flags]
        self.command += [flag for flag in self.link_flags if flag.startswith("--specs")]
        self.link_flags = [flag for flag in self.link_flags if flag not in self.command]
        self.objects = {source: f"plain-{i}.o" for i, source in enumerate(self.program.sources)}
        self.functions: dict[str, list[Function]] = {}
        # Inline assembly with an "i" operand does not compile at -O0.
        level = "-O0" if self.is_generated else "-Og"
        for source, output in self.objects.items():
            run(*self.command, level, "-fcallgraph-info", "-c", source, "-o", output, cwd=directory)
            self.functions[source] = read_call_graph(
                (directory / output).with_suffix(".ci"), self.count_outcomes(source)
            )
        link = [*self.objects.values(), *self.link_flags, "-o", "program.elf"]
        run(*self.command, *link, cwd=directory)
        self.reference = self.run_image(1)

    def count_outcomes(self, source: str) -> dict[str, int]:
        """At -O2. The front end folds some functions differently at other levels, which makes their
        weights stale."""
        dump = self.directory / "cfg.dump"
        dump.write_text("")
        flags = ["-O2", "-flto", f"-fdump-tree-cfg={dump}", "-S", "-o", "cfg.s"]
        run(*self.command, *flags, source, cwd=self.directory)
        return count_outcomes(dump)

    def write_recipe(self, batch: Batch) -> list[str]:
        """Returns the inputs of the command that builds the image."""
        sources = batch.sources
        if len(batch.recipes) > 1:
            sources = [f"copy-{index}.c" for index in range(len(batch.recipes))]
            for source in sources:
                shutil.copy2(self.directory / batch.sources[0], self.directory / source)
        headers = [f"file {source}\n" for source in sources]
        if batch.lto:
            members = "".join(f"source {source}\n" for source in sources)
            headers = [f"lto {batch.lto} {batch.flags[0]}\n{members}"]
        version = get_compiler_version(self.target.compiler)
        text = f"phaseview-recipe 2\ncpu {self.target.cpu}\ngcc {version}\n"
        text += "".join(line + format_entry(recipe) for line, recipe in zip(headers, batch.recipes))
        (self.directory / "fuzz.recipe").write_text(text)
        return sources + [path for name, path in self.objects.items() if name not in batch.sources]

    def make_command(self, batch: Batch) -> list[str]:
        words = ["prlimit", "--core=0", "--cpu=20", str(PHASEVIEW), "cc", "--recipe=fuzz.recipe"]
        words += [*self.command, *batch.flags, *(["-flto"] if batch.lto == "own" else [])]
        return [*words, *self.write_recipe(batch), *self.link_flags, "-o", "program.elf"]

    def build_image(self, batch: Batch) -> dict[str, str]:
        """Returns the error for each file that `phaseview cc` built without its recipe. A failed
        command leaves no image."""
        (self.directory / "program.elf").unlink(missing_ok=True)
        result = subprocess.run(
            self.make_command(batch), cwd=self.directory, capture_output=True, text=True
        )
        return dict(re.findall(r"(\S+) is \w+ without the recipe: (.*)", result.stderr))

    def run_image(self, cpu_limit_seconds: int) -> tuple[int, bytes]:
        """The exit status and the output."""
        limits = ["prlimit", "--core=0", f"--cpu={cpu_limit_seconds}"]
        result = subprocess.run(
            [*limits, "qemu-arm", "-cpu", "max", "program.elf", *self.program.arguments],
            cwd=self.directory,
            input=self.program.stdin,
            capture_output=True,
        )
        return result.returncode, result.stdout

    def is_output_correct(self, batch: Batch) -> bool:
        copy_count = max(len(batch.recipes), 1)
        return self.run_image(2 + copy_count) == (0, self.reference[1] * copy_count)

    def count_sequences(self, batch: Batch) -> int:
        """The functions in the image that have a block in the recipe."""
        names = [function.name for source in batch.sources for function in self.functions[source]]
        blocks = {name + suffix for name in names for suffix in ["", *CLONE_SUFFIXES]}
        symbols = run("readelf", "-sW", self.directory / "program.elf")
        return sum(name in blocks for name in re.findall(r" FUNC .* (\S+)$", symbols, re.MULTILINE))
