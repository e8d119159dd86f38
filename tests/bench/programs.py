"""The benchmark's programs. programs/NAME.ini describes one and programs/NAME.c drives it.

Run by itself, this prepares the chosen programs: each becomes a directory with a phaseview.ini.
"""

import configparser
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from common import HERE, WORK, Failure, digest_of, main, setting, source_tree

# Fused multiplies round differently, and compilers differ on where they use them.
COMMON_FLAGS = "-O2 -fno-pie -ffunction-sections -fdata-sections -ffp-contract=off -w".split()
SETS = ["training", "set-aside"]


@dataclass(frozen=True, eq=False)
class Program:
    """A prepared program. `digest` covers everything in its directory."""

    name: str
    set: str
    cpu: str
    directory: Path
    sources: list[str]
    flags: list[str]
    argument: str
    digest: str


def read_description(name: str) -> configparser.ConfigParser:
    description = configparser.ConfigParser(comment_prefixes=(";",), interpolation=None)
    description.read(HERE / "programs" / f"{name}.ini")
    return description


def not_c(directory: str, names: list[str]) -> list[str]:
    return [n for n in names if Path(n).suffix not in (".c", ".h") and Path(directory, n).is_file()]


def copy_files(name: str, description: configparser.ConfigParser, directory: Path) -> None:
    """Leaves an up-to-date `directory` untouched, since another run may be compiling in it."""
    inputs = [HERE / "programs" / file for file in (f"{name}.ini", f"{name}.c", "bench.h")]
    tree = source_tree(description["program"]["package"])
    stamp, digest = directory / ".stamp", digest_of([*inputs, tree / "debian" / "changelog"])
    if stamp.exists() and stamp.read_text() == digest:
        return
    shutil.rmtree(directory / "src", ignore_errors=True)
    shutil.copytree(tree, directory / "src", ignore=not_c, ignore_dangling_symlinks=True)
    shutil.copy(HERE / "programs" / f"{name}.c", directory / "driver.c")
    shutil.copy(HERE / "programs" / "bench.h", directory)
    if description.has_section("headers"):
        for header, text in description["headers"].items():
            (directory / header).parent.mkdir(exist_ok=True)
            (directory / header).write_text(text.strip() + "\n")
    stamp.write_text(digest)


def find_sources(directory: Path, patterns: list[str]) -> list[str]:
    sources = ["driver.c"]
    for pattern in patterns:
        paths = sorted(directory.glob(f"src/{pattern}"))
        if not paths:
            raise Failure(f"{directory.name}: this version of the package has no {pattern}")
        sources += [str(path.relative_to(directory)) for path in paths]
    return sources


def prepare(name: str) -> Program:
    description = read_description(name)
    fields = description["program"]
    directory = WORK / "programs" / name
    copy_files(name, description, directory)
    sources = find_sources(directory, fields["sources"].split())
    flags = COMMON_FLAGS + fields["flags"].split()
    ini = directory / "phaseview.ini"
    ini.write_text(
        f"cpu = {fields['cpu']}\nsources = {shlex.join(sources)}\n"
        f"cflags = {shlex.join(flags)}\nargs = {fields['repeats']}\n"
    )
    digest = digest_of([ini, *directory.rglob("*.[ch]")])
    return Program(
        name, fields["set"], fields["cpu"], directory, sources, flags, fields["repeats"], digest
    )


def chosen(default: str) -> list[Program]:
    """The programs that PROGRAMS names: by their own names, by set, or as `all`."""
    every = sorted(path.stem for path in (HERE / "programs").glob("*.ini"))
    names: list[str] = []
    for word in setting("PROGRAMS", default).split():
        matches = [n for n in every if word in (n, "all", read_description(n)["program"]["set"])]
        if not matches:
            raise Failure(f"no program {word}; choose from {' '.join(['all', *SETS, *every])}")
        names += matches
    return [prepare(name) for name in dict.fromkeys(names)]


def prepare_chosen() -> None:
    for program in chosen("training"):
        print(program.directory)


if __name__ == "__main__":
    main(prepare_chosen)
