"""Random recipes for the GCC backend, as flat lists of decisions."""

import functools
import json
import random

from common import BUILD, Json, run
from recipes import Decision
from subjects import Function

USER_LEVELS = ["-Os", "-Os", "-O2", "-O2", "-O1", "-O3"]
PLAN_LEVELS = ["own", "own", "O1", "O2", "O3", "Os", "Oz"]
LINK_STEPS = ["share-pools", "merge-variables"]
FLAG_PROBABILITIES = {
    "-fdata-sections": 0.5,
    "-ffunction-sections": 0.5,
    "-fno-strict-aliasing": 0.1,
    "-fPIC": 0.05,
    "-g": 0.05,
}
# A sequence applies by assembler name, so a function's clones need blocks of their own.
CLONE_SUFFIXES = [".constprop.0", ".isra.0", ".part.0", ".constprop.0.isra.0"]


@functools.cache
def load_tables() -> dict[str, list[str]]:
    tables: Json = json.loads(run(BUILD / "tests" / "bench-tables", "gcc"))
    options, phases = list(tables["switches"]), list(tables["phases"])
    return {
        "levels": [name for name in options if name.startswith("level=")],
        "options": [name for name in options if not name.startswith("level=")],
        "skips": [name for name in phases if tables["phases"][name].startswith("skip")],
        "passes": [name for name in phases if tables["phases"][name].startswith("run")],
        "refinements": [name for name in phases if tables["phases"][name].startswith("refine")],
        "edits": tables["nudges"],
        "steps": tables["steps"],
    }


def generate_flags(generator: random.Random) -> list[str]:
    """The user's flags. The level is first."""
    flags = [flag for flag, share in FLAG_PROBABILITIES.items() if generator.random() < share]
    return [generator.choice(USER_LEVELS), *flags]


def generate_sequence(generator: random.Random, function: str) -> list[Decision]:
    """The density varies, because most options and skips disable a pass that may be faulty."""
    tables = load_tables()
    options = generator.sample(tables["levels"], generator.random() < 0.6)
    options += generator.sample(tables["options"], generator.choice([3, 10, 20, 40]))
    edits = generator.choices(tables["edits"], k=generator.choice([0, 6, 24]))
    options += [f"{edit}@{generator.randrange(4096)}" for edit in edits]
    phases = generator.sample(tables["skips"], generator.choice([2, 8, 30]))
    phases += generator.choices(tables["passes"], k=generator.choice([2, 8, 20]))
    phases += [name for name in tables["refinements"] if generator.random() < 0.6]
    return [
        Decision("function", function, function),
        *(Decision("phases", phase, function) for phase in phases),
        *(Decision("switches", option, function) for option in options),
    ]


def generate_directives(
    generator: random.Random, function: Function, inline_probability: float
) -> list[Decision]:
    sites = [function.name, *(f"{callee} in {function.name}" for callee in function.callees)]
    directives = [
        Decision("inline" if generator.random() < inline_probability else "no-inline", site)
        for site in sites
        if generator.random() < 0.3
    ]
    for keyword, probability in ("fast", 0.2), ("exclude", 0.02):
        if generator.random() < probability:
            directives.append(Decision(keyword, function.name))
    if function.ways and generator.random() < 0.6:
        digits = generator.choices("0123456789-", k=function.ways)
        directives.append(Decision("branches", f"{function.name} {''.join(digits)}"))
    return directives


def generate_recipe(generator: random.Random, functions: list[Function]) -> list[Decision]:
    steps = generator.sample(load_tables()["steps"], generator.choice([0, 2, 6]))
    steps += [step for step in LINK_STEPS if step not in steps and generator.random() < 0.7]
    decisions = [Decision("plan", step) for step in [generator.choice(PLAN_LEVELS), *steps]]
    inline_probability = generator.choice([0.2, 0.6, 0.9])
    for function in functions:
        decisions += generate_directives(generator, function, inline_probability)
    for function in functions:
        decisions += generate_sequence(generator, function.name)
    return decisions


def format_entry(decisions: list[Decision]) -> str:
    """The lines of a recipe that follow a `file` or `lto` line."""
    steps, lines = ["own"], []
    blocks: dict[str, dict[str, list[str]]] = {}
    for keyword, text, function in decisions:
        if keyword == "plan":
            steps.append(text)
        elif keyword == "function":
            blocks[function] = {"phases": [], "switches": []}
        elif function:
            blocks[function][keyword].append(text)
        else:
            lines.append(f"{keyword} {text}\n")
    for function, block in blocks.items():
        body = "".join(f"{keyword} {' '.join(words)}\n" for keyword, words in block.items())
        lines += [f"function {function}{suffix}\n{body}" for suffix in ["", *CLONE_SUFFIXES]]
    return f"plan {' '.join(steps)}\n{''.join(lines)}"
