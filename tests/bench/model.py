"""Rebuilds the shipped models. PARTS picks some of `shortlist`, `portable` and `loops`.

A model sees only training programs and firmware, whatever PROGRAMS and IMAGES say. Each is trained
in the benchmark's directory, so a stopped run continues.
"""

import math
import re
import shutil
from pathlib import Path

import images
from common import PHASEVIEW, ROOT, WORK, Word, main, product_digest, progress, run, setting
from programs import Program, chosen

MODELS = ROOT / "models"
COMPILERS = setting("COMPILER", "gcc llvm").split()
SIZE_CPUS = ["cortex-m4", "cortex-m0", "cortex-a7"]
PORTABLE_MODELS = {"llvm": "portable.model", "gcc": "portable-gcc.model"}
OPTIONS = setting("OPTIONS", "").split()


def get_partial_path(name: str) -> Path:
    return WORK / f"{product_digest()[:12]}-{name}"


def train(model: Path, directory: Path, *options: Word) -> None:
    progress(f"{directory.name}: training {model.name} with {' '.join(map(str, options))}")
    run(PHASEVIEW, "train", "--model", model, *options, *OPTIONS, cwd=directory)


def shorten_workload(program: Program) -> list[Word]:
    return ["--args", math.ceil(int(program.argument) / 4)]


def list_firmware() -> list[Path]:
    directories = []
    for image in images.select_images("training"):
        tree = WORK / "firmware" / image.name
        if image.set != "training":
            continue
        if not (tree / "phaseview.ini").exists():
            images.configure_tree(image, tree)
            images.write_project_files(image, tree, images.build_image(image, tree))
        directories.append(tree)
    return directories


def train_shortlist(programs: list[Program]) -> None:
    """The pools of sequences are those of the shipped file. A program for Linux may need headers
    that bare metal lacks, so only the others rotate through the CPUs."""
    shipped, model = MODELS / "shortlist.model", get_partial_path("shortlist.model")
    if not model.exists():
        model.write_text(re.sub(r"(?m)^(program|function) .*\n", "", shipped.read_text()))
    for compiler in COMPILERS:
        for index, program in enumerate(programs):
            cpu = SIZE_CPUS[index % 3] if program.cpu.startswith("cortex-m") else program.cpu
            train(model, program.directory, "--compiler", compiler, "--no-run", "--cpu", cpu)
            options = ["--compiler", compiler, "--objective", "speed", *shorten_workload(program)]
            train(model, program.directory, *options)
    for directory in list_firmware() if "gcc" in COMPILERS else []:
        train(model, directory, "--no-run")
    shutil.copy(model, shipped)


def train_portable(programs: list[Program]) -> None:
    options = ["--samples", setting("SAMPLES", "60")]
    options += ["--configurations", setting("CONFIGURATIONS", "50")]
    for compiler in COMPILERS:
        model = get_partial_path(PORTABLE_MODELS[compiler])
        for program in programs:
            workload = shorten_workload(program)
            train(model, program.directory, "--compiler", compiler, *options, *workload)
        shutil.copy(model, MODELS / PORTABLE_MODELS[compiler])


def train_loops(programs: list[Program]) -> None:
    for cpu in ("cortex-m4", "cortex-a7"):
        model = get_partial_path(f"loops-{cpu}.model")
        for program in programs:
            if cpu == "cortex-a7" or program.cpu == cpu:
                train(model, program.directory, "--loops", "--cpu", cpu)
        shutil.copy(model, MODELS / f"loops-{cpu}.model")


def rebuild() -> None:
    programs = [program for program in chosen("training") if program.set == "training"]
    trainers = {"shortlist": train_shortlist, "portable": train_portable, "loops": train_loops}
    for part in setting("PARTS", "shortlist").split():
        trainers[part](programs)


if __name__ == "__main__":
    main(rebuild)
