"""Random recipes for one file, as flat lists of decisions, and their reduction."""

import functools
import json
import random
from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

from common import BUILD, Json, run
from subjects import Function

BASES = ["light"] * 5 + ["O1", "O2", "O3", "Os", "Oz"]
STEPS = ["small", "merge-globals"]
FLAGS = ["-g", "-fPIC", "-fno-function-sections", "-fno-data-sections", "-funwind-tables"]
LOOPS = ["loop1", "loop2", "loop3", "loop4", "loops"]
# Each unrolling multiplies the code, and a search drops such a candidate long before.
COUNTED_UNROLLS_MAX = 1


class Decision(NamedTuple):
    keyword: str  # a recipe's, or "flag" for the command line
    text: str
    function: str = ""


@functools.cache
def tables() -> Json:
    loaded: Json = json.loads(run(BUILD / "tests" / "bench-tables"))
    return loaded


def random_phases(dice: random.Random) -> list[str]:
    """Either wholly random, or a stock pipeline after many edits, as a search's winners are."""
    table = tables()["phases"]
    stock: str = dice.choice(list(tables()["stock"].values())) if dice.random() < 0.3 else ""
    phases = [phase for phase in stock.split() if dice.random() < 0.7]
    unrolls = 0
    for phase in dice.choices(list(table), k=dice.randint(1, 40)):
        unrolls += table[phase]["unroll"] > 0
        if not table[phase]["unroll"] or unrolls <= COUNTED_UNROLLS_MAX:
            phases.insert(dice.randint(0, len(phases)), phase)
    return phases


def random_sequence(dice: random.Random, function: str) -> list[Decision]:
    switches = dice.sample(tables()["switches"], dice.randint(0, 30))
    nudges = dice.choices(tables()["nudges"], k=dice.choice([0, 8, 48]))
    switches += [f"{nudge}@{dice.randrange(4096)}" for nudge in nudges]
    phases, acting = random_phases(dice), tables()["loops"]
    for loop in dice.sample(LOOPS, dice.randint(0, 3)):
        options = dice.sample(list(acting), dice.randint(1, 2))
        switches.append(f"{loop}={'+'.join(options)}")
        for phase in [acting[option] for option in options if acting[option]]:
            phases.insert(dice.randint(len(phases) // 2, len(phases)), phase)
    return [
        Decision("function", function, function),
        *(Decision("phases", phase, function) for phase in phases),
        *(Decision("switches", switch, function) for switch in switches),
    ]


def random_choices(dice: random.Random, function: Function, inlining: float) -> list[Decision]:
    def verb() -> str:
        return "inline" if dice.random() < inlining else "no-inline"

    digits = "".join(dice.choices("0123456789", k=function.ways))
    offers = [
        (0.7, Decision(verb(), function.name)),
        *((0.2, Decision(verb(), f"{callee} in {function.name}")) for callee in function.callees),
        (0.3, Decision("fast", function.name)),
        (0.02, Decision("confine", function.name)),
        (0.6 if digits else 0, Decision("branches", f"{function.name} {digits}")),
    ]
    return [decision for chance, decision in offers if dice.random() < chance]


def random_recipe(dice: random.Random, functions: list[Function]) -> list[Decision]:
    decisions = [Decision("flag", flag) for flag in FLAGS if dice.random() < 0.1]
    decisions.append(Decision("plan", dice.choice(BASES)))
    decisions += [Decision("plan", step) for step in STEPS if dice.random() < 0.3]
    inlining = dice.choice([0.1, 0.5, 0.8])
    for function in functions:
        decisions += random_choices(dice, function, inlining)
    for function in functions:
        decisions += random_sequence(dice, function.name)
    return decisions


def flags_of(decisions: list[Decision]) -> list[str]:
    return [decision.text for decision in decisions if decision.keyword == "flag"]


def recipe_text(heading: str, decisions: list[Decision]) -> str:
    """A function without any decision gets no phase at all, so that nothing hides the guilty."""
    steps = [decision.text for decision in decisions if decision.keyword == "plan"]
    lines = [heading, "stock clang -O2", f"plan light {' '.join(steps)}"]
    others = [decision for decision in decisions if decision.keyword not in ("flag", "plan")]
    for (keyword, function), group in groupby(others, lambda d: (d.keyword, d.function)):
        texts = [decision.text for decision in group]
        joined = [" ".join(texts)] if function else texts
        lines += [f"{keyword} {text}" for text in joined]
    return "\n".join(lines) + "\n"


def reduce(decisions: list[Decision], fails: Callable[[list[Decision]], bool]) -> list[Decision]:
    """Drops ever shorter runs of decisions, until the failure needs each one that is left."""

    def only(kept: list[int]) -> list[Decision]:
        chosen = set(kept)
        return [d for i, d in enumerate(decisions) if i in chosen or d.keyword == "function"]

    kept = [i for i, decision in enumerate(decisions) if decision.keyword != "function"]
    length = len(kept)
    while length > 1:
        length = (min(length, len(kept)) + 1) // 2
        start = 0
        while start < len(kept):
            fewer = kept[:start] + kept[start + length :]
            if fails(only(fewer)):
                kept = fewer
            else:
                start += length
    return only(kept)


def print_decisions(decisions: list[Decision], label: str) -> None:
    for keyword, text, function in decisions:
        if keyword != "function":
            scope = f" in {function}" if function else ""
            print(f"{label}: {keyword} {text}{scope}", flush=True)
