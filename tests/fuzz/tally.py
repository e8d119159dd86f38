"""What each fuzzed program came to. Kept in a file, it lets a long run stop and go on."""

import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from common import print_table

COLUMNS = {
    "gcc": ["programs", "configurations", "with LTO", "sequences", "crashes", "wrong"],
    "llvm": ["programs", "configurations", "sequences", "failed sequences", "fallbacks", "wrong"],
}
COLUMNS["llvm-lto"] = COLUMNS["llvm"]


@dataclass
class Entry:
    origin: str
    seed: int
    build: str
    instruction_set: str = ""
    compiler: str = "llvm"
    counts: Counter[str] = field(default_factory=Counter)
    causes: Counter[str] = field(default_factory=Counter)  # of what was not compared


class Tally:
    def __init__(self, path: Path | None, compiler: str) -> None:
        self.path, self.compiler, self.columns = path, compiler, COLUMNS[compiler]
        lines = path.read_text().splitlines() if path and path.exists() else []
        entries = (Entry(**json.loads(line)) for line in lines)
        self.entries = [entry for entry in entries if entry.compiler == compiler]

    def has(self, origin: str, seed: int) -> bool:
        return any((entry.origin, entry.seed) == (origin, seed) for entry in self.entries)

    def add(self, entry: Entry) -> None:
        self.entries.append(entry)
        if self.path:
            with self.path.open("a") as file:
                file.write(json.dumps(vars(entry)) + "\n")

    def total(self) -> Counter[str]:
        return sum((Counter(entry.counts) for entry in self.entries), Counter())

    def rows_by(self, key: str) -> list[list[object]]:
        sums: dict[str, Counter[str]] = {}
        for entry in self.entries:
            if entry.counts:
                sums.setdefault(getattr(entry, key), Counter()).update(entry.counts)
        return [[name, *(count[column] for column in self.columns)] for name, count in sums.items()]

    def show(self) -> None:
        rows = [*self.rows_by("origin"), *self.rows_by("instruction_set")]
        builds = self.rows_by("build")
        rows += [[f"build {name}", *cells] for name, *cells in builds if len(builds) > 1]
        rows.append(["all", *(self.total()[column] for column in self.columns)])
        print_table(
            f"{self.compiler.upper()}, compared with the reference build", ["", *self.columns], rows
        )
        causes = sum((Counter(entry.causes) for entry in self.entries), Counter[str]())
        print_table("Not compared", ["cause", "count"], causes.most_common())
