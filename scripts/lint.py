"""Runs every linter, on the whole project or on the files given, and fails if any of them does."""

import argparse
import json
import re
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "lint"

Task = Callable[[], list[str]]  # Gives its complaints.


def project_files() -> list[Path]:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.run(listing, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout.split("\0")
    return [ROOT / name for name in names if (ROOT / name).is_file()]


def complaints(*command: str | Path) -> list[str]:
    result = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    return [result.stdout] if result.returncode != 0 else []


def tidy_tasks(files: list[Path]) -> list[Task]:
    """One for each translation unit that holds any of the files. Most units include all the sources of a folder."""
    wanted = {str(file) for file in files}
    sizes: dict[str, int] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        unit = Path(entry["file"])
        sources = re.findall(r'#include "(.+)"', unit.read_text()) if unit.parent.name == "Unity" else [unit]
        if wanted.intersection(str(Path(source).resolve()) for source in sources):
            sizes[str(unit)] = len(sources)
    command = ["clang-tidy", "--quiet", "-p", str(BUILD), "--checks=-bugprone-suspicious-include"]
    return [partial(complaints, *command, unit) for unit in sorted(sizes, key=lambda unit: -sizes[unit])]


def unexported_functions() -> list[str]:
    """Those that the public headers declare and do not define, unless they are marked for the shared library."""
    query = """match functionDecl(isExpansionInFileMatching("include/lanesort/"), unless(anyOf(
        hasAnyBody(anything()), isImplicit(), isDeleted(), isDefaulted(), cxxMethodDecl(isPure()), isInstantiated(),
        cxxDeductionGuideDecl(), hasParent(functionTemplateDecl()), hasAttr("attr::Visibility"))))"""
    command = ["clang-query", "-c", " ".join(query.split()), "tests/embedding/unusual_headers.cpp", "--"]
    flags = ["-std=c++20", "-Iinclude", "-DLANESORT_EXPORTS"]
    found = subprocess.run([*command, *flags], cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [] if found.strip() == "0 matches." else [f"These need LANESORT_API:{found}"]


def tasks_for(files: list[Path]) -> dict[str, list[Task]]:
    def together(command: list[str], paths: list[Path]) -> list[Task]:
        return [partial(complaints, *command, *paths)] if paths else []

    cpp = [file for file in files if file.suffix in {".cpp", ".hpp", ".h", ".cu"}]
    python = [file for file in files if file.suffix in {".py", ".pyi"}]
    typed = [file for file in python if not file.is_relative_to(ROOT / "tests")]
    return {
        "clang-format": together(["clang-format", "--dry-run", "--Werror"], cpp),
        "ruff check": together([sys.executable, "-m", "ruff", "check"], python),
        "ruff format": together([sys.executable, "-m", "ruff", "format", "--diff"], python),
        "mypy": together([sys.executable, "-m", "mypy"], typed),
        "exports": [unexported_functions] if any(file.is_relative_to(ROOT / "include") for file in cpp) else [],
        "clang-tidy": tidy_tasks(cpp),
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", nargs="*", type=Path)
    arguments = parser.parse_args()

    failed = False
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for name, tasks in tasks_for([file.resolve() for file in arguments.files] or project_files()).items():
            start = time.monotonic()
            found = [text for texts in pool.map(lambda task: task(), tasks) for text in texts]
            verdict = f"{name}: {'FAILED' if found else 'passed'} in {time.monotonic() - start:.0f} s"
            print(*found, verdict, sep="\n", flush=True)
            failed = failed or bool(found)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
