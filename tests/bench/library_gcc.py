"""Writes models/library-gcc.recipe, the sequences that a search with GCC starts from.

A single option changes only about one function in five, and is as likely to lose as to win. So each
seed is a random combination of many, and a function keeps the best. The options for size are those
that shrank a function of the training programs when tried alone; the likelier ones did so most
consistently. Those for speed are ranked by a regression of the cycles of the training programs' hot
functions on random combinations.
"""

import json
import random

from common import BUILD, ROOT, main, run

SIZE_PROBABILITIES = {
    0.7: "no-tree-scev-cprop jump-thread-statements=2 no-schedule-insns2 anchor-range=32",
    0.55: "no-move-loop-invariants no-tree-tail-merge skip-rtl-hoist",
    0.35: """skip-mergephi3 no-tree-loop-im no-forward-propagate no-tree-slsr no-caller-saves
        gcse-unrestricted-cost=0 no-tree-coalesce-vars no-tree-vrp no-ssa-phiopt no-tree-fre
        live-range-shrinkage no-tree-reassoc skip-uncprop1 ira-algorithm=priority skip-pre""",
    0.22: """no-tree-loop-optimize skip-ch2 no-tree-dominator-opts no-tree-sink no-section-anchors
        reorder-blocks-algorithm=stc no-optimize-sibling-calls schedule-insns=on no-thread-jumps
        skip-cddce2 skip-thread2 no-cse-follow-jumps early-ivcanon skip-rtl-fwprop1""",
    0.12: """no-if-conversion no-if-conversion2 no-expensive-optimizations no-code-hoisting no-gcse
        gcse-cost-distance-ratio=2 no-tree-ter no-reorder-blocks no-tree-forwprop skip-rtl-cse2
        no-auto-inc-dec min-crossjump-insns=1 conditional-insns=2 anchor-range=64""",
}

# The plugin's own passes gain on most functions. The seeds for size take each row's entries in
# turn, and the rows' lengths differ, so that the combinations vary.
THUMB_PASS_CYCLES = [
    ["recolor-registers"],
    ["", "rebase-fields"],
    ["place-blocks"] * 6 + [""],
    ["merge-frequent-literals", "merge-literals", "", "merge-literals"],
    ["", "short-device-offsets", ""],
]

# A search that is short of time tries only these on a hot function.
LEADING_FAST_SEEDS = [
    "level=O3",
    "level=O3 unroll=4 profile=iterations ira-region=all constant-pool=on",
    "level=O3 unroll=8 profile=guess rename-registers no-code-hoisting",
    "level=O3 unroll=all profile=iterations schedule-insns=off tracer constant-pool=on",
    "level=O2 unroll=8 profile=iterations ira-region=all no-ivopts no-tree-coalesce-vars",
]

SPEED_PROBABILITIES = {
    0.55: "profile=iterations ira-region=all constant-pool=on",
    0.3: "complete-peel=large schedule-insns=off tracer rename-registers no-code-hoisting",
    0.2: """no-gcse no-tree-coalesce-vars sched-pressure-algorithm=1 avg-loop-niter=100
        profile=guess no-tree-sink no-ivopts ira-loop-pressure no-tree-dominator-opts""",
    0.1: """web no-tree-pre no-tree-reassoc no-tree-loop-im ira-algorithm=priority no-tree-slsr
        no-crossjumping no-tree-tail-merge narrow-flag-setting reorder-blocks-algorithm=simple""",
    0.05: """no-tree-ter no-move-loop-invariants live-range-shrinkage no-if-conversion
        no-tree-vectorize branch-cost=4 no-auto-inc-dec""",
}
UNROLLING_CHOICES: list[list[str]] = [
    [],
    ["unroll=8"],
    ["unroll=2"],
    [],
    ["unroll=4"],
    ["unroll=all"],
    ["unroll=8"],
]

SMALL_SEED_COUNT, FAST_SEED_COUNT = 32, 24


def draw_changes(probabilities: dict[float, str], generator: random.Random | None) -> list[str]:
    """Without a generator, returns the likelier-than-not changes."""
    return [
        name
        for probability, names in probabilities.items()
        for name in names.split()
        if (generator.random() if generator else 0.5) < probability
    ]


def format_entry(name: str, seeds: list[list[str]], phases: dict[str, str]) -> str:
    text = f"\nfile {name}\n  plan own\n"
    for index, seed in enumerate(seeds):
        text += f"\n  function {index:03}\n"
        if seed_phases := [change for change in seed if change in phases]:
            text += f"    phases {' '.join(seed_phases)}\n"
        text += f"    switches {' '.join(change for change in seed if change not in phases)}\n"
    return text


def write_library() -> None:
    tables = json.loads(run(BUILD / "tests" / "bench-tables", "gcc"))
    generator = random.Random(1)
    small = [
        [
            "level=Os",
            *draw_changes(SIZE_PROBABILITIES, generator if index else None),
            *filter(None, (cycle[index % len(cycle)] for cycle in THUMB_PASS_CYCLES)),
        ]
        for index in range(SMALL_SEED_COUNT)
    ]
    fast = [seed.split() for seed in LEADING_FAST_SEEDS] + [
        [
            "level=O2" if index % 4 == 3 else "level=O3",
            *UNROLLING_CHOICES[index % len(UNROLLING_CHOICES)],
            *draw_changes(SPEED_PROBABILITIES, generator),
        ]
        for index in range(FAST_SEED_COUNT)
    ]
    (ROOT / "models" / "library-gcc.recipe").write_text(
        f"phaseview-recipe 2\ncpu cortex-m4\ngcc {tables['version']}\n"
        + format_entry("fast", fast, tables["phases"])
        + format_entry("small", small, tables["phases"])
    )


if __name__ == "__main__":
    main(write_library)
