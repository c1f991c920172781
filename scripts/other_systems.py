"""Compiles lanesort for macOS and Windows with Zig's clang, which carries their headers. Nothing is linked or run."""

import argparse
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# The folders that each system is meant to build. The command uses POSIX.
SYSTEMS = {"aarch64-macos": ["src", "cli"], "x86_64-windows-gnu": ["src"]}
# Highway's kernels call nothing of the system's and take minutes, and MPI's headers are made for one system.
LEFT_OUT = [ROOT / "src/cpu/simd", ROOT / "src/mpi"]

# Only these are taken from /usr/include, so that no header of Linux's stands in for one that the system lacks.
PORTABLE_HEADERS = [
    "CLI",
    "fmt",
    "glslang",
    "minizip",
    "nlohmann",
    "vk_video",
    "vulkan",
    "xxhash.h",
    "zconf.h",
    "zlib.h",
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--zig", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()

    work = ROOT / "build/other-systems"
    (work / "include").mkdir(parents=True, exist_ok=True)
    for name in PORTABLE_HEADERS:
        if not (work / "include" / name).is_symlink():
            (work / "include" / name).symlink_to(Path("/usr/include", name))
    environment = os.environ | {"ZIG_GLOBAL_CACHE_DIR": str(work / "cache"), "ZIG_LOCAL_CACHE_DIR": str(work / "cache")}

    commands = []
    for entry in json.loads((work / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        if any(source.is_relative_to(folder) for folder in LEFT_OUT):
            continue
        flags = [word for word in shlex.split(entry["command"]) if word.startswith(("-D", f"-I{ROOT}"))]
        for system, folders in SYSTEMS.items():
            if not any(source.is_relative_to(ROOT / folder) for folder in folders):
                continue
            output = work / system / source.relative_to(ROOT).with_suffix(".o")
            output.parent.mkdir(parents=True, exist_ok=True)
            command = [arguments.zig, "c++", "-target", system, "-std=c++20", "-g0", "-fno-sanitize=undefined"]
            command += [*flags, "-isystem", work / "include"]
            commands.append([*command, "-c", source, "-o", output])

    def compiles(command: list[str | Path]) -> bool:
        result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            print(f"{shlex.join(map(str, command))}\n{result.stderr}", flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = list(pool.map(compiles, commands))
    print(f"{sum(results)} of {len(results)} files compile for {' and '.join(SYSTEMS)}")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
