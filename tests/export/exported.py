"""Calls to export, each with its inputs and the results that NumPy gives."""

import os
import subprocess

import numpy as np

COMMAND = os.environ["LANESORT_COMMAND"]


def export(folder, language, *options):
    command = [COMMAND, "explain", "--emit", language, "-o", folder, *map(str, options)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def floats(size):
    x = np.random.default_rng(size).integers(-500, 500, size).astype(np.float32) / 7
    x[::17], x[1::17], x[2::17] = np.nan, -0.0, -np.inf
    return x


def counted_radix_sort():
    keys, values, count = floats(30000), np.arange(30000, dtype=np.uint32), 20011
    order = np.concatenate([np.argsort(keys[:count], kind="stable"), values[count:]])
    options = ["--op", "sort_by_key", "--dtype", "float32", "--shape", 30000, "--count", "--algorithm", "radix"]
    inputs = {"keys": keys, "values": values, "count": np.array([count], np.uint32)}
    return options, inputs, {"keys": keys[order], "values": values[order]}


def argsort_of_rows():
    keys = np.random.default_rng(1).integers(-9, 9, (7, 301)).astype(np.int16)
    options = ["--op", "argsort", "--dtype", "int16", "--shape", "7,301", "--descending", "--out-dtype", "uint32"]
    return options, {"keys": keys}, {"indices": np.argsort(-keys, kind="stable").astype(np.uint32)}


def float_scan():
    """The bits are those of the command on the CPU, since NumPy adds in another order."""
    terms = np.random.default_rng(2).random(50021, np.float32)
    np.save("terms.npy", terms)
    subprocess.run([COMMAND, "scan", "terms.npy", "-o", "sums.npy", "--device", "cpu"], check=True)
    return ["--op", "scan", "--dtype", "float32", "--shape", 50021], {"in": terms}, {"out": np.load("sums.npy")}


CASES = [counted_radix_sort, argsort_of_rows, float_scan]
