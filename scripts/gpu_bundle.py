"""Packs the sources, the Debian packages that they are built with, and the test data, for `./dev gpu-check`."""

import argparse
import io
import os
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOP = Path("lanesort")
MAX_BYTES = 40 * 2**20


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def members(packages: list[str]) -> Iterator[tuple[Path, Path]]:
    """Each file, and its place in the bundle."""
    for name in output_of("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        yield ROOT / name, Path(name)
    for name in output_of("dpkg-query", "--listfiles", *packages).splitlines():
        is_manual = name.startswith(("/usr/share/doc/", "/usr/share/man/")) and not name.endswith("/copyright")
        if name.startswith("/usr/") and not is_manual:
            yield Path(name), "bundled" / Path(name).relative_to("/")
    if "LANESORT_TEST_DATA" in os.environ:
        for path in sorted(Path(os.environ["LANESORT_TEST_DATA"]).iterdir()):
            yield path.resolve(), Path("bundled", "data", path.name)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev gpu-bundle", description=__doc__)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("packages", nargs="+")
    arguments = parser.parse_args()

    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=6) as bundle:
        for path, place in members(arguments.packages):
            if path.is_file():
                bundle.add(path, TOP / place)
    mebibytes = packed.tell() / 2**20
    if packed.tell() > MAX_BYTES:
        sys.exit(f"the bundle would be {mebibytes:.1f} MiB, and the limit is {MAX_BYTES >> 20}")
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    arguments.output.write_bytes(packed.getvalue())
    print(f"Wrote {arguments.output} ({mebibytes:.1f} MiB). On the machine with the GPU:")
    print(f"  tar -xmf {arguments.output.name} && {TOP}/dev gpu-check --report FOLDER")
    return 0


if __name__ == "__main__":
    sys.exit(main())
