"""Runs every linter, on the whole project or on the files given, and fails if any of them does."""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "lint"

Command = Sequence[str | Path]


def project_files() -> list[Path]:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.run(listing, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout.split("\0")
    return [ROOT / name for name in names if (ROOT / name).is_file()]


def passes(command: Command) -> bool:
    result = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout, flush=True)
    return result.returncode == 0


def commands_for(files: list[Path]) -> dict[str, list[Command]]:
    def together(command: Command, paths: list[Path]) -> list[Command]:
        return [[*command, *paths]] if paths else []

    cpp = [file for file in files if file.suffix in {".cpp", ".hpp", ".h", ".cu"}]
    python = [file for file in files if file.suffix in {".py", ".pyi"}]
    typed = [file for file in python if not file.is_relative_to(ROOT / "tests")]
    compiled = {Path(entry["file"]).resolve() for entry in json.loads((BUILD / "compile_commands.json").read_text())}
    return {
        "clang-format": together(["clang-format", "--dry-run", "--Werror"], cpp),
        "ruff check": together([sys.executable, "-m", "ruff", "check"], python),
        "ruff format": together([sys.executable, "-m", "ruff", "format", "--diff"], python),
        "mypy": together([sys.executable, "-m", "mypy"], typed),
        "clang-tidy": [["clang-tidy", "--quiet", "-p", BUILD, file] for file in cpp if file in compiled],
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", nargs="*", type=Path)
    arguments = parser.parse_args()

    failed = []
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for name, commands in commands_for([file.resolve() for file in arguments.files] or project_files()).items():
            start = time.monotonic()
            if not all(list(pool.map(passes, commands))):
                failed.append(name)
            print(f"{name}: {'FAILED' if name in failed else 'passed'} in {time.monotonic() - start:.0f} s", flush=True)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
