"""Exported GLSL, compiled by glslangValidator and run by a plain Vulkan program."""

import os
import subprocess
from pathlib import Path

import pytest
from exported import CASES, export


@pytest.mark.parametrize("case", CASES)
def test_an_exported_plan_gives_the_same_bits(tmp_path, monkeypatch, case):
    monkeypatch.chdir(tmp_path)
    options, inputs, expected = case()
    export(".", "glsl", "--device", "sim:minimal", *options)
    for source in Path().glob("*.comp"):
        command = [
            "glslangValidator",
            "--quiet",
            "--target-env",
            "vulkan1.2",
            "-DSPILLED_ARGUMENTS=1",
            "-DUNROLL=dont_unroll",
        ]
        subprocess.run([*command, source, "-o", f"{source}.spv"], check=True)
    for name, array in inputs.items():
        array.tofile(name)
    subprocess.run([os.environ["LANESORT_RUN_GLSL"]], check=True)
    for name, array in expected.items():
        assert Path(name).read_bytes() == array.tobytes()
