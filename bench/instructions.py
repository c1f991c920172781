"""Machine instructions a key in one Onesweep pass for sm_90: ours and CUB's, by the same recipe.

The count follows one path through the disassembly, from the entry to an exit, with each loop run once. Of the paths
that do the most work (accesses to memory, barriers and exchanges between lanes) it is the shortest. That is the path of
a full tile: a partial tile's does the same work with more tests, and a short cut for a constant digit does less.
"""

import functools
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.native import Build
from bench.results import Case, Row, Unavailable, judged

WORK = {"LDG", "STG", "LDS", "STS", "ATOMG", "ATOMS", "RED", "REDG", "BAR", "VOTE", "SHFL", "MATCH", "REDUX"}
NVCC = ["nvcc", "-std=c++17", "-O3", "-cubin", "-arch=sm_90", "--fmad=false"]


@dataclass(frozen=True)
class Instruction:
    address: int
    guarded: bool
    opcode: str
    modifiers: list[str]
    operands: str

    @property
    def is_work(self) -> bool:
        return self.opcode in WORK and not (self.guarded and self.opcode in {"LDG", "STG"})

    @property
    def bytes_stored(self) -> int:
        """By a plain store to global memory. The strong ones are the look-back's."""
        if self.opcode != "STG" or self.guarded or "STRONG" in self.modifiers:
            return 0
        widths = {"U8": 1, "U16": 2, "64": 8, "128": 16}
        return next((widths[modifier] for modifier in self.modifiers if modifier in widths), 4)


@dataclass(frozen=True)
class Kernel:
    symbol: str
    code: list[Instruction]
    registers: int
    stack_bytes: int


def output_of(*command: str | Path) -> str:
    if shutil.which(command[0]) is None:
        raise Unavailable(f"there is no {command[0]} on the PATH")
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def compile_kernels(source: Path) -> list[Kernel]:
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder) / "kernels.cubin"
        output_of(*NVCC, "-w", "-o", cubin, source)
        listing = output_of("cuobjdump", "--dump-sass", cubin)
        usage = output_of("cuobjdump", "--dump-resource-usage", cubin)
    resources = {m[1]: (int(m[2]), int(m[3])) for m in re.finditer(r"Function (\S+):\s+REG:(\d+) STACK:(\d+)", usage)}
    kernels = []
    for function in listing.split("Function : ")[1:]:
        symbol = function.split()[0]
        lines = re.finditer(r"/\*([0-9a-f]{4,})\*/\s+(@\S+\s+)?(\w+)(\S*?)(\s[^;]*)?;", function)
        code = [Instruction(int(m[1], 16), bool(m[2]), m[3], m[4].split("."), m[5] or "") for m in lines]
        kernels.append(Kernel(symbol, code, *resources[symbol]))
    return kernels


def successors(code: list[Instruction]) -> list[list[int]]:
    """Where each instruction may go next. `len(code)` is the exit."""
    index_of = {instruction.address: index for index, instruction in enumerate(code)}
    edges = []
    for index, instruction in enumerate(code):
        onward = [index + 1]
        if instruction.opcode == "EXIT":
            edges.append([len(code), *(onward if instruction.guarded else [])])
        elif instruction.opcode == "BRA" and "DIV" not in instruction.modifiers:  # A converged warp skips BRA.DIV.
            *conditions, target = instruction.operands.split(",")
            taken = index_of[int(target, 16)]
            if instruction.guarded or conditions:
                edges.append([taken, *onward])
            else:  # A jump back over a barrier goes on to the next tile, so this one is done.
                next_tile = any(skipped.opcode == "BAR" for skipped in code[taken:index])
                edges.append([len(code) if next_tile else taken])
        else:
            edges.append(onward)
    return edges


def full_tile_path(code: list[Instruction]) -> list[Instruction]:
    edges = successors(code)
    # From each instruction to the exit: the work, minus the length, and the next step. A depth-first search has no
    # entry yet for the target of a loop's back edge, which is how each loop comes to run once.
    best = {len(code): (0, 0, -1)}
    stack, seen = [0], {0, len(code)}
    while stack:
        index = stack[-1]
        unseen = [step for step in edges[index] if step not in seen]
        if unseen:
            seen.add(unseen[0])
            stack.append(unseen[0])
            continue
        stack.pop()
        if ways := [(best[step][0], best[step][1], step) for step in edges[index] if step in best]:
            work, shortness, step = max(ways)
            best[index] = (work + code[index].is_work, shortness - 1, step)

    path, index = [], 0
    while index != len(code):
        path.append(code[index])
        index = best[index][2]
    return path


def keys_a_thread(path: list[Instruction], element_bytes: int) -> int:
    """From the bytes that it stores. A tile's stores come in runs with no branch; a lone one is book-keeping."""
    runs: list[list[int]] = [[]]
    for instruction in path:
        if instruction.opcode in {"BRA", "BAR"}:
            runs.append([])
        elif instruction.bytes_stored:
            runs[-1].append(instruction.bytes_stored)
    keys, rest = divmod(sum(sum(run) for run in runs if len(run) >= 4), element_bytes)
    if keys == 0 or rest:
        raise RuntimeError("the path that was found does not store a whole tile")
    return keys


def count(kernel: Kernel, element_bytes: int) -> tuple[float, str]:
    path = full_tile_path(kernel.code)
    keys = keys_a_thread(path, element_bytes)
    loads = sum(instruction.opcode == "LDG" for instruction in path)
    spills = f", {kernel.stack_bytes} bytes spilled" if kernel.stack_bytes else ""
    return len(path) / keys, f"{len(path)} for {keys} keys, {loads} global loads, {kernel.registers} registers{spills}"


@functools.cache
def cub_kernels() -> list[Kernel]:
    return compile_kernels(Path(__file__).parent / "peers" / "cub_onesweep.cu")


def our_kernels(build: Build, call: list[str]) -> list[Kernel]:
    with tempfile.TemporaryDirectory() as folder:
        request = ["--shape", str(2**24), "--device", "sim:nvidia", "--algorithm", "radix", *call]
        output_of(build.command(), "explain", *request, "--emit", "cuda", "-o", folder)
        sources = sorted(Path(folder).glob("*onesweep_pass*"))
        if not sources:
            raise Unavailable("the call has no Onesweep pass")
        return [kernel for source in sources for kernel in compile_kernels(source)]


def compare(build: Build, name: str, call: list[str], cub_types: str, size: int, target: float | None) -> Iterator[Row]:
    (cub,) = (kernel for kernel in cub_kernels() if re.search(f"OnesweepKernel.*policy_hubI{cub_types}", kernel.symbol))
    theirs, their_note = count(cub, size)
    kernels = our_kernels(build, call)
    ours, our_note = max(count(kernel, size) for kernel in kernels)
    note = f"ours: {our_note}; CUB: {their_note}"
    yield judged(Row(name, "no target", "instructions a key", ours, "CUB", theirs, at_least=target, note=note))
    if target is not None:
        yield judged(Row(f"{name}/spills", "no target", "bytes", max(k.stack_bytes for k in kernels), at_most=0))


def cases(build: Build) -> Iterator[Case]:
    # CUB's kernels are told apart by their mangled key and value types.
    for label, call, cub_types, element_bytes, target in [
        ("uint32", ["--dtype", "uint32"], "jN", 4, 1 / 1.1),
        ("pairs", ["--dtype", "uint32", "--op", "sort_by_key"], "jj", 8, None),
        ("uint64", ["--dtype", "uint64"], "mN", 8, None),
    ]:
        name = f"instructions/{label}"
        yield Case(name, functools.partial(compare, build, name, call, cub_types, element_bytes, target), quick=True)
