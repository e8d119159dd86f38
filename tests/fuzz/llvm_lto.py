"""Links programs of several files through `phaseview cc` under random recipes with LLVM's LTO."""

import random
import re
from dataclasses import replace
from pathlib import Path

from recipes import Decision, flags_of, random_recipe, recipe_text
from subjects import Function, Program, Subject, csmith_program

PART_COUNT = 3


def split_csmith_text(text: str) -> list[str]:
    """PART_COUNT sources, among which the variables and functions are dealt out as globals."""
    text = re.sub(
        r"(?m)^(inline )?static (inline )?", "", text.replace("static long __undefined;", "")
    )
    types, variables, rest = re.split(
        r"/\* --- (?:GLOBAL VARIABLES|FORWARD DECLARATIONS) --- \*/", text
    )
    prototypes, *functions = re.split(r"/\* -{10,} \*/", rest)
    definitions = re.findall(r"(?m)^.* = .*$", variables)
    declarations = "".join(f"extern {line.split(' = ')[0]};\n" for line in definitions)
    header = types + declarations + prototypes
    items = definitions + functions
    return ["\n".join([header, *items[index::PART_COUNT]]) for index in range(PART_COUNT)]


def split_csmith_program(seed: int, directory: Path) -> Program:
    """A program that is split over several files, and a second one that it calls first. The statics
    of the second have the names of the first one's globals."""
    csmith_program(seed + 1_000_000, directory)
    sources = [f"part{index}.c" for index in range(PART_COUNT)]
    whole = (directory / "random.c").read_text()
    whole = whole.replace("platform_main_begin();", "int other_main(void); other_main();")
    for source, text in zip(sources, split_csmith_text(whole)):
        (directory / source).write_text(text)
    program = csmith_program(seed, directory)
    text = (directory / "random.c").read_text()
    (directory / "random.c").write_text("#define main other_main\n" + text)
    return replace(program, sources=[*sources, "random.c"], tuned=[*sources, "random.c"])


class LtoSubject(Subject):
    """All sources form the module. The flags are the same for every recipe, so that the objects are
    compiled once for each level of macros."""

    def __init__(self, program: Program, target: int) -> None:
        super().__init__(program, target)
        self.header = self.header.replace("phaseview-recipe 1", "phaseview-recipe 2")
        self.flags = ["-O2", *flags_of(random_recipe(random.Random(target), []))]
        self.compiled: set[str] = set()

    def list_functions(self) -> list[Function]:
        """Each name once. A static whose name another file has too may get the default sequence."""
        functions = (each for source in self.program.sources for each in self.functions(source))
        return list({function.name: function for function in functions}.values())

    def list_ordinary_objects(self) -> dict[str, str]:
        """By source. Linked without `phaseview cc`, they give the program at -O2."""
        macros = min(self.compiled).split("-")[0]
        return {source: f"{macros}-{i}.o" for i, source in enumerate(self.program.sources)}

    def format_recipe(self, decisions: list[Decision]) -> str:
        sources = "".join(f"source {source}\n" for source in self.program.sources)
        return recipe_text("lto added -O2\n" + sources.rstrip(), decisions)

    def link_with_recipe(self, decisions: list[Decision]) -> str:
        """Writes program.elf, and returns the warnings."""
        recipe = self.format_recipe(decisions)
        macros = "small" if Decision("plan", "small") in decisions else "own"
        objects = [f"{macros}-{index}.o" for index in range(len(self.program.sources))]
        warnings = ""
        for source, output in zip(self.program.sources, objects):
            if output not in self.compiled:
                warnings += self.compile(source, recipe, *self.flags, "-o", output)
                self.compiled.add(output)
        return warnings + self.run_wrapper(recipe, self.format_link(objects))
