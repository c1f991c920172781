"""The speed targets, each with the cases that measure it. A case counts for the first target that it fits."""

import math
from dataclasses import dataclass

from bench.results import Row, is_named


@dataclass(frozen=True)
class Target:
    work: str
    cases: str  # Patterns with spaces between, without the suite.
    peer: str = ""
    at_least: float | None = None  # For the ratio.
    at_most: float | None = None  # For lanesort's own figure.
    goal: str = ""

    def fits(self, row: Row, suite: str) -> bool:
        if not is_named(row.name, *(f"{suite}/{pattern}" for pattern in self.cases.split())):
            return False
        if self.at_least is not None:
            return row.at_least is not None and math.isclose(row.at_least, self.at_least)
        return row.at_most == self.at_most


def headline(*starts: str) -> str:
    """Uniform and normal keys, from a million up."""
    return " ".join(
        f"{start}/{keys}/{size}" for start in starts for keys in ["uniform", "normal"] for size in ["1e6", "1.6e7"]
    )


CPU = [
    Target("32-bit keys", headline("sort/uint32", "sort/float32"), "NumPy, vqsort", 0.9, goal="1.2"),
    Target("32-bit keys, 2 threads, 1.6e7", "2-threads", "NumPy", 1.4, goal="2"),
    Target("64-bit keys", headline("sort/int64", "sort/float64"), "NumPy, vqsort", 1, goal="1.3"),
    Target("8-bit integers", "sort/uint8", "NumPy", 2, goal="2.5"),
    Target("16-bit integers", "sort/int16", "NumPy", 2, goal="3"),
    Target("float16", "sort/float16", "NumPy", 5, goal="10"),
    Target("Sorted or reversed keys, 1e6", "sort", "NumPy", 2.5, goal="a read or a copy"),
    Target("Stable argsort of floats", "argsort", "NumPy", 12, goal="20"),
    Target("Stable argsort of integers", "argsort", "PyTorch", 1.5, goal="2.5"),
    Target("Key and value, 32 + 32 bits", headline("pairs/uint32"), "vqsort", 0.9, goal="1.15"),
    Target("Key and value, 64 + 64 bits", "pairs/uint64", "vqsort", 1.1, goal="1.5"),
    Target("Rows of 8", "rows", "NumPy", 5, goal="8"),
    Target("Rows of 32", "rows", "NumPy", 2, goal="2.5"),
    Target("Rows of 128 and more", "rows", "NumPy", 1.1, goal="1.3"),
    Target("A strided axis", "columns", "NumPy", 3, goal="8"),
    Target("Stable argsort along an axis", "argsort-rows argsort-columns", "NumPy", 3, goal="8"),
    Target("A graph's neighbour lists as segments", "segments/graph", "std::sort", 3, goal="6"),
    Target("`top_k`, 100 of 1e7", "top_k", "NumPy", 3, goal="10"),
    Target("`lexsort`, 3 columns", "lexsort", "NumPy", 5, goal="15"),
    Target("Scan, 32 bits, 1e6", "scan", "NumPy", 2, goal="a copy"),
    Target("A comparator", "comparator", "std::stable_sort", 1.2, goal="2"),
    Target("A comparator, 2 threads", "comparator-2-threads", "std::stable_sort", 2, goal="3.5"),
    Target("Real data", "data", "the fastest", 0.9),
    Target("Short or patterned input, and all else", "*", "the fastest", 0.9),
    Target("No pattern takes twice the time", "cliff", "uniform keys", 0.5),
    Target("A call on 8 elements, ns", "call", at_most=100),
    Target("Scratch, in copies of the data", "scratch", at_most=1.05),
    Target("Scratch of 32- and 64-bit integers alone", "scratch", at_most=0),
]
PYTHON = [Target("A call on 8 elements from Python", "short", "numpy.sort", 1)]

CALLS = [
    Target("`median`", "median", "NumPy", 3, goal="10"),
    Target("`quantile`, five at once", "quantile", "NumPy", 3, goal="10"),
    Target("`partition`", "partition", "NumPy", 1, goal="2"),
    Target("`argpartition`", "argpartition", "NumPy", 1, goal="2"),
    Target("`unique_values`", "unique_values", "NumPy", 0.9),
    Target("`unique_counts`", "unique_counts", "NumPy", 1.2, goal="2"),
    Target("`unique_inverse`", "unique_inverse", "NumPy", 4, goal="10"),
    Target("`unique_all`", "unique_all", "NumPy", 4, goal="10"),
    Target("`isin`, in a quarter as many", "isin", "NumPy", 4, goal="10"),
    Target(
        "`reduce_by_key` in any order, 10^5 groups, beside a sorted `group_by`", "reduce_by_key", "Polars", 1, goal="2"
    ),
    Target("`merge`, beside a stable sort of both", "merge", "NumPy", 2, goal="5"),
    Target("`sort` and `argsort` of a sorted array with 1% appended", "appended", "NumPy stable", 1),
    Target("`sort` of float32 rounded to whole numbers, with both zeros", "both-zeros", "NumPy", 0.9),
    Target("`searchsorted` with sorted needles", "sorted-needles", "NumPy", 2),
    Target("`searchsorted` in 256 edges", "edges", "PyTorch", 5),
    Target("`searchsorted` with one needle", "one-needle", "NumPy", 0.7),
    Target("The same in `datetime64`, or with a `sorter`: µs", "no-pass", at_most=1000),
    Target("`cumulative_sum` of shape (10^6, 4), along either axis", "sums", "NumPy, PyTorch", 1.2),
    Target("`top_k`, k = 5, rows of 1,000", "top_k/rows", "PyTorch", 3),
    Target("`top_k`, a tenth of one row, unsorted, beside `argpartition`", "top_k/tenth", "NumPy", 1),
    Target("`top_k` of a 1\N{MULTIPLICATION SIGN}64 tensor", "top_k/tensor", "PyTorch", 0.7),
    Target("C++: 10^6 uint32 pairs with Zipf keys", "zipf-pairs", "vqsort", 0.9),
    Target("C++: 8 structs with `by`", "structs", "std::stable_sort", 0.8),
    Target("C++: 10^6 strings of 4 to 12 letters", "strings/1", "std::stable_sort", 1),
    Target("The same on two threads", "strings/2", "std::stable_sort", 1.6),
    Target("C++: uniform uint32 and float64 keys", "beside-ips4o", "IPS4o", 0.9),
    Target("The same", "beside-polars", "Polars", 0.9),
]

COUNTED = [
    Target("Up to 2^12 keys or pairs: launches", "*/2^12/launches", at_most=2),
    Target("32-bit keys or pairs: launches", "sort/*32/*/launches pairs/*/launches", at_most=6),
    Target("32-bit keys: bytes a key (CUB 36)", "sort/*32/*/bytes", at_most=42),
    Target("32-bit pairs: bytes a pair", "pairs/*/bytes", at_most=74),
    Target("32-bit keys below 2^16: bytes a key (CUB 36)", "sort/*/below-2^16/bytes", at_most=24),
    Target("Uniform uint64: bytes a key (CUB 136)", "sort/*64/*/bytes", at_most=80),
    Target("float64: bytes a key", "sort/*64/*/bytes", at_most=96),
    Target("Patterned 64-bit keys: bytes a key", "sort/*64/*/bytes", at_most=170),
    Target("Rows to 4,096 and columns to 1,024: launches", "rows/*/launches columns/*/launches", at_most=1),
    Target("The same: bytes a key, in whole sectors", "rows/*/sectors columns/*/sectors", at_most=8.5),
    Target("The same: bytes of scratch", "rows/*/scratch columns/*/scratch", at_most=0),
    Target("Columns to 4,096: launches", "columns/*/launches", at_most=3),
    Target("The same: bytes a key", "columns/*/bytes", at_most=25),
    Target("Segments: launches", "segments/*/launches", at_most=12),
    Target("A `count` of 2^12 in room for 2^22: bytes, as a ratio", "count", "the full sort", 20),
    Target("`top_k`, k = 100: bytes a key", "top_k/*/bytes", at_most=9),
    Target("32-bit scan: bytes an element (CUB 8)", "scan/*/bytes", at_most=8.5),
]
PLAN = [Target("`Plan::run` without a driver: µs a launch", "*", at_most=2)]

OPENCL = [
    Target("2^20 uint32 keys", "sort/uint32/2^20", "Boost.Compute", 5),
    Target("2^24 uint32 keys", "sort/uint32/2^24", "Boost.Compute", 5),
    Target("A copy by `parallel_for`, the worst of four shapes and layouts", "grid", "the faster grid", 1 / 1.1),
    Target("`Auto` as shipped, geometric mean over 2^6 to 2^24 keys", "auto", "the best algorithm", 1 / 1.1),
    Target("`Auto` after `lanesort tune`, the worse geometric mean", "tuned", "the best setting", 1 / 1.1),
]

FILES = [
    Target("A file of 256 MiB with `--memory 32MiB`", "*", "in memory", 1 / 3),
    Target("The same: peak memory, MiB", "*", at_most=96),
]
MPI = [Target("2^25 uint32 keys on two MPI ranks of one thread", "*", "one rank", 1.15, goal="1.5")]

GPU = [
    Target("32-bit keys and pairs, 2^24 to 2^28", "large/*/*32", "CUB", 0.95, goal="1.25"),
    Target("64-bit keys, 2^24 to 2^28", "large/sort/uint64", "CUB", 1.3, goal="2"),
    Target("Pairs, 2^13 to 2^18, also under 50 µs", "small/pairs", "CUB", 1.5, goal="4"),
    Target("Pairs, up to 2^12", "small/pairs", "an empty launch", 0.25, goal="0.5"),
    Target("32-bit keys below 2^16", "large/below-2^16", "CUB", 1.3, goal="2.5"),
    Target("Argsort", "other/argsort", "PyTorch", 1.2, goal="1.6"),
    Target("Rows", "slices/rows", "PyTorch", 1.5, goal="4"),
    Target("A strided axis", "slices/columns", "PyTorch", 2, goal="5"),
    Target("Segments", "segments", "CUB", 1.5, goal="5"),
    Target("`top_k`", "top_k", "CUB, PyTorch", 1.2, goal="3"),
    Target("A comparator", "other/comparator", "CUB's merge sort", 1, goal="1.6"),
    Target("Scan", "other/scan", "CUB", 0.95, goal="a device copy"),
    Target("`copy_if`, `unique`, `reduce_by_key`", "around", "CUB", 0.95, goal="a device copy"),
    Target("Vulkan and OpenCL on the same card", "vulkan opencl", "lanesort on CUDA", 0.7, goal="0.9"),
]

# The README's table.
HEADLINES = {
    "Sort 10^6 uint32": "cpu/sort/uint32/uniform/1e6",
    "Sort 10^6 float64": "cpu/sort/float64/uniform/1e6",
    "Sort 1.6\N{MULTIPLICATION SIGN}10^7 uint32, two threads": "cpu/2-threads/uint32/uniform/1.6e7",
    "Stable argsort of 10^6 float32": "cpu/argsort/float32/uniform/1e6",
    "Sort the columns of 1024\N{MULTIPLICATION SIGN}1024 float32": "cpu/columns/float32/1024x1024",
    "Top 100 of 10^7 float32": "cpu/top_k/float32/uniform/1e7",
    "Sort 2^20 uint32 with OpenCL, all cores": "opencl/sort/uint32/2^20",
}


def share_out(targets: list[Target], suite: str, rows: list[Row]) -> list[list[Row]]:
    """Each target's measured rows."""
    shares: list[list[Row]] = [[] for _ in targets]
    for row in rows:
        if row.ours is not None and row.verdict != "skipped":
            fitting = (share for target, share in zip(targets, shares, strict=True) if target.fits(row, suite))
            next(fitting, []).append(row)
    return shares
