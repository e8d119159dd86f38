"""Puts programs through `phaseview cc` under random recipes, and compares what they print with
their -O0 builds. docs/safety.md explains the settings."""

import random
import re
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import BUILD, Failure, product_digest, progress, run, setting
from gcc_wrong_code import fuzz_gcc_program
from llvm_lto import LtoSubject, split_csmith_program
from recipes import Decision, flags_of, print_decisions, random_recipe, recipe_text, reduce
from subjects import Subject, copied_program, csmith_program, nests_program
from tally import Entry, Tally

GENERATORS = {"csmith": csmith_program, "nests": nests_program, "split": split_csmith_program}
WORK = Path(setting("FUZZ_DIR", str(BUILD / "fuzz"))).resolve()
FAILED_SEQUENCE = re.compile(r"the sequence for \S+ failed \((.*)\); it gets")


def build(subject: Subject, source: str, decisions: list[Decision]) -> str:
    flags = ["-O2", *flags_of(decisions), "-o", "tuned.o"]
    return subject.compile(source, recipe_text(f"file {source}", decisions), *flags)


def differs(subject: Subject, source: str) -> bool:
    try:
        return subject.outcome({source: "tuned.o"}) != subject.reference
    except Failure as failure:
        progress(f"  the link failed: {failure}")
        return True


def keep_evidence(subject: Subject, name: str, recipe: str, flags: list[str]) -> Path:
    folder = WORK / f"{subject.program.directory.name}-{name}"
    shutil.copytree(subject.program.directory, folder, dirs_exist_ok=True)
    (folder / "fuzz.recipe").write_text(subject.header + recipe)
    flags = [*subject.program.flags, *subject.target_flags, *flags]
    (folder / "flags.txt").write_text(" ".join(flags) + "\n")
    return folder


def keep_file_evidence(subject: Subject, name: str, source: str, decisions: list[Decision]) -> Path:
    return keep_evidence(
        subject, name, recipe_text(f"file {source}", decisions), flags_of(decisions)
    )


def report(subject: Subject, name: str, source: str, decisions: list[Decision]) -> None:
    def fails(fewer: list[Decision]) -> bool:
        build(subject, source, fewer)
        return differs(subject, source)

    folder = keep_file_evidence(subject, f"wrong-{name}", source, decisions)
    progress(f"{source} on {subject.cpu} gives wrong output; reducing {folder}")
    guilty = reduce(decisions, fails)
    keep_file_evidence(subject, f"wrong-{name}", source, guilty)
    print_decisions(guilty, "guilty")


def list_defined_functions(path: Path) -> list[str]:
    return re.findall(r" FUNC .* \d+ (?!OUTLINED)(\S+)$", run("readelf", "-sW", path), re.MULTILINE)


def count_configuration(warnings: str, function_count: int, entry: Entry) -> None:
    """Only the functions in the finished object count as sequences."""
    count, causes = entry.counts, entry.causes
    failures = FAILED_SEQUENCE.findall(warnings)
    refusals = re.findall(r"without the recipe: (.*)", warnings)
    causes.update(re.sub(r"\S+ would gain.*", "confined", cause) for cause in failures + refusals)
    if refusals:
        count["fallbacks"] += 1
        return
    count["configurations"] += 1
    count["sequences"] += max(function_count - len(failures), 0)
    count["failed sequences"] += len(failures)


def try_recipe(subject: Subject, dice: random.Random, name: str, entry: Entry) -> bool:
    """False once the output has differed, as further recipes would mostly find the same."""
    program = subject.program
    sizes = [(program.directory / subject.objects[name]).stat().st_size for name in program.tuned]
    source = dice.choices(program.tuned, sizes)[0]
    if not subject.functions(source):
        return True
    decisions = random_recipe(dice, subject.functions(source))
    warnings = build(subject, source, decisions)
    if re.search("crash|time|memory|fatal", warnings):
        keep_file_evidence(subject, f"crash-{name}", source, decisions)
    functions = list_defined_functions(program.directory / "tuned.o")
    count_configuration(warnings, len(functions), entry)
    if not differs(subject, source):
        return True
    subject.compile(source, "", "-O2", *flags_of(decisions), "-o", "tuned.o")
    if differs(subject, source):
        entry.causes["programs that clang -O2 changes too"] += 1
        keep_file_evidence(subject, "stock", source, [])
        return False
    entry.counts["wrong"] += 1
    report(subject, name, source, decisions)
    return False


def try_lto_recipe(subject: LtoSubject, dice: random.Random, name: str, entry: Entry) -> bool:
    """As try_recipe, for one recipe over all sources."""

    def fails(decisions: list[Decision]) -> bool:
        subject.link_with_recipe(decisions)
        return subject.run_program() != subject.reference

    functions = subject.list_functions()
    decisions = random_recipe(dice, functions)
    warnings = subject.link_with_recipe(decisions)
    if re.search("crash|of time|memory|fatal", warnings):
        keep_evidence(subject, f"crash-{name}", subject.format_recipe(decisions), subject.flags)
    entry.causes.update(re.findall(r"stays outside link-time optimization: (.*)", warnings))
    linked = set(list_defined_functions(subject.program.directory / "program.elf"))
    count_configuration(warnings, sum(function.name in linked for function in functions), entry)
    if subject.run_program() == subject.reference:
        return True
    if subject.outcome(subject.list_ordinary_objects()) != subject.reference:
        entry.causes["programs that clang -O2 changes too"] += 1
        return False
    entry.counts["wrong"] += 1
    progress(f"{subject.program.directory.name} on {subject.cpu} gives wrong output; reducing")
    guilty = reduce(decisions, fails)
    keep_evidence(subject, f"wrong-{name}", subject.format_recipe(guilty), subject.flags)
    print_decisions(guilty, "guilty")
    return False


def try_program(origin: str, seed: int, recipes: int, directory: Path, lto: bool = False) -> Entry:
    if origin in GENERATORS:
        program = GENERATORS[origin](seed, directory)
    else:
        program = copied_program(Path(origin), directory)
    subject = (LtoSubject if lto else Subject)(program, seed)
    compiler = "llvm-lto" if lto else "llvm"
    entry = Entry(origin, seed, product_digest()[:8], subject.instruction_set, compiler)
    if subject.reference[0] == 0:
        entry.counts["programs"] = 1
        for number in range(recipes):
            arguments = random.Random(f"{seed} {number}"), str(number), entry
            if not (
                try_lto_recipe(subject, *arguments)
                if isinstance(subject, LtoSubject)
                else try_recipe(subject, *arguments)
            ):
                break
    else:
        entry.causes["programs that fail or run too long at -O0"] = 1
    return entry


def fuzz_compiler(compiler: str) -> bool:
    """Returns whether configurations were compared and none was wrong."""
    fuzz_program, default_programs, default_recipe_count = BACKENDS[compiler]
    origins = setting("PROGRAMS", default_programs).split()
    first, recipe_count = int(setting("SEED", "1")), int(setting("RECIPES", default_recipe_count))
    tally = Tally(Path(setting("TALLY", "")) if setting("TALLY", "") else None, compiler)
    try:
        for seed in range(first, first + int(setting("COUNT", "600"))):
            origin = origins[seed % len(origins)]
            if not tally.has(origin, seed):
                directory = WORK / f"{compiler}-{Path(origin).name}-{seed}"
                directory.mkdir(parents=True, exist_ok=True)
                tally.add(fuzz_program(origin, seed, recipe_count, directory))
                shutil.rmtree(directory)
                progress(f"{compiler} seed {seed}: {dict(tally.total())}")
    finally:
        tally.show()
    return tally.total()["wrong"] == 0 and tally.total()["configurations"] > 0


# For each compiler: the function that fuzzes one program, and the default PROGRAMS and RECIPES.
# The number of programs is coprime to the number of targets, so each meets every target.
GCC_PROGRAMS = ["tests/cases/loops.c", "tests/cases/ordinary-c", "examples/sensor"]
BACKENDS: dict[str, tuple[Callable[[str, int, int, Path], Entry], str, str]] = {
    "gcc": (fuzz_gcc_program, " ".join("csmith nests " * 6 + p for p in GCC_PROGRAMS), "68"),
    "llvm": (try_program, "csmith csmith csmith nests examples/sensor", "20"),
    "llvm-lto": (partial(try_program, lto=True), "split split split nests examples/sensor", "10"),
}


def main() -> int:
    selected = setting("COMPILER", "both")
    if selected not in [*BACKENDS, "both"]:
        raise Failure(f"COMPILER must be gcc, llvm, llvm-lto or both, not '{selected}'")
    results = [fuzz_compiler(name) for name in BACKENDS if selected in (name, "both")]
    return int(not all(results))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as error:
        sys.exit(f"fuzz: {error}")
    except KeyboardInterrupt:
        sys.exit("fuzz: interrupted")
