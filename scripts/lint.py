"""Runs every linter, on the whole project or on the files given, and fails if any of them does."""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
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


def tidy(files: list[Path], flags: tuple[str, ...]) -> list[str]:
    """Checks files as one unit, since nearly all of clang-tidy's time goes on the standard headers that they share.

    Their private names may clash. Those that then fail to compile are checked as another unit.
    """
    with tempfile.NamedTemporaryFile("w", suffix=".cpp", dir=BUILD) as unit:
        unit.writelines(f'#include "{file}"  // NOLINT(bugprone-suspicious-include)\n' for file in files)
        unit.flush()
        command = ["clang-tidy", "--quiet", unit.name]
        if len(files) > 1:
            errors = complaints(*command, "--checks=-*,modernize-use-override", "--", *flags, "-ferror-limit=0")
            if any("[clang-diagnostic-error]" in text for text in errors):
                named = set(re.findall(r"^(.+?):\d+:\d+: error", errors[0], re.MULTILINE))
                apart = [file for file in files[1:] if str(file) in named] or files[len(files) // 2 :]
                return tidy([file for file in files if file not in apart], flags) + tidy(apart, flags)
        return complaints(*command, "--", *flags)


def tidy_tasks(files: list[Path]) -> list[Task]:
    units: dict[tuple[Path, tuple[str, ...]], list[Path]] = defaultdict(list)
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        file = Path(entry["file"]).resolve()
        words = shlex.split(entry["command"])
        flags = tuple(word for word in words[1 : words.index("-o")] if not word.startswith("-O"))
        if file in files:
            units[file.parent, flags].append(file)
    largest_first = sorted(units.items(), key=lambda unit: -len(unit[1]))
    return [partial(tidy, members, flags) for (_, flags), members in largest_first]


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
