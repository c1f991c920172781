"""Packs all that `./dev gpu-check` needs: prebuilt programs, the test data, and the means to build again."""

import argparse
import json
import lzma
import os
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path

from gpu_check.machine import WGPU_LIBRARY, wgpu_library
from gpu_check.programs import FILES, PREBUILT, STAMP
from gpu_check.sources import BUNDLED, ROOT, digest_of_programs

TOP = Path("lanesort")
MAX_BYTES = 40 * 2**20
# Every program holds the library and glslang. A dictionary that reaches back to the previous program stores them once.
XZ_FILTERS = [{"id": lzma.FILTER_LZMA2, "preset": 2, "dict_size": 32 * 2**20}]


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def members(build: Path, cccl: Path, packages: list[str]) -> Iterator[tuple[Path, Path]]:
    """Each file, and its place if the bundle were unpacked at ROOT."""
    for name in output_of("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        yield ROOT / name, ROOT / name
    for name in [*FILES.values(), "bench/modules.txt", "bench/versions.txt", STAMP]:
        yield (build / name).resolve(strict=True), PREBUILT / name
    for name in output_of("dpkg-query", "--listfiles", *packages).splitlines():
        is_manual = name.startswith(("/usr/share/doc/", "/usr/share/man/")) and not name.endswith("/copyright")
        if name.startswith("/usr/") and not is_manual:
            yield Path(name), BUNDLED / Path(name).relative_to("/")
    for path in sorted(cccl.rglob("*")):
        yield path, BUNDLED / "cccl" / path.relative_to(cccl)
    yield wgpu_library(), BUNDLED / WGPU_LIBRARY
    if "LANESORT_TEST_DATA" in os.environ:
        for path in sorted(Path(os.environ["LANESORT_TEST_DATA"]).iterdir()):
            yield path.resolve(), BUNDLED / "data" / path.name


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev gpu-bundle", description=__doc__)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--build", type=Path, required=True, help="a configured build folder")
    parser.add_argument("--cccl", type=Path, required=True, help="where pip has put CCCL")
    parser.add_argument("--architecture", required=True, help="that the build compiles CUB for")
    parser.add_argument("packages", nargs="+", help="Debian's")
    arguments = parser.parse_args()

    if "cub" not in (arguments.build / "bench/modules.txt").read_text().split():
        sys.exit("the bundle needs nvcc, to compile CUB: put it on the PATH")
    stamp = {"sources": digest_of_programs(), "architecture": arguments.architecture}
    if subprocess.run(["cmake", "--build", arguments.build, "--target", *FILES], check=False).returncode != 0:
        sys.exit("the programs do not build")
    (arguments.build / STAMP).write_text(json.dumps(stamp))

    output: Path = arguments.output
    output.parent.mkdir(parents=True, exist_ok=True)
    draft = output.with_name(output.name + ".tmp")
    try:
        with lzma.open(draft, "wb", filters=XZ_FILTERS) as file, tarfile.open(fileobj=file, mode="w") as bundle:
            for path, place in members(arguments.build, arguments.cccl, arguments.packages):
                if path.is_file():
                    bundle.add(path, TOP / place.relative_to(ROOT))
        size = draft.stat().st_size
        if size > MAX_BYTES:
            sys.exit(f"the bundle would be {size / 2**20:.1f} MiB, and the limit is {MAX_BYTES >> 20}")
        draft.replace(output)
    finally:
        draft.unlink(missing_ok=True)
    print(f"Wrote {output} ({size / 2**20:.1f} MiB). On the machine with the GPU:")
    print(f"  tar -xmf {output.name} && {TOP}/dev gpu-check --report FOLDER")
    return 0


if __name__ == "__main__":
    sys.exit(main())
