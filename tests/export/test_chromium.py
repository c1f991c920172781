"""Exported WGSL, and the example's page, in Chromium's own WebGPU on SwiftShader."""

import io
import json
import os
import shutil
import subprocess
from pathlib import Path

import matplotlib.image
import numpy as np
import pytest
from browser import browser_on
from exported import CASES, export

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
EXAMPLE = Path(__file__).parents[2] / "examples/web"

# Scratch and outputs start dirty.
RUN = """async (folder, inputs, outputs) => {
  const { loadPlan } = await import("./lanesort-plan.js");
  const { readBack } = await import("./measure.js");
  const device = await (await navigator.gpu.requestAdapter()).requestDevice();
  device.pushErrorScope("validation");
  const plan = await loadPlan(device, folder);
  const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
  const buffers = {};
  for (const { name, bytes } of [...plan.buffers, { name: "scratch", bytes: plan.scratchBytes }]) {
    const contents = new Uint8Array(bytes).fill(0xa5);
    contents.set(inputs[name] ?? []);
    device.queue.writeBuffer((buffers[name] = device.createBuffer({ size: bytes, usage })), 0, contents);
  }
  const encoder = device.createCommandEncoder();
  plan.bind(buffers)(encoder);
  device.queue.submit([encoder.finish()]);
  const error = await device.popErrorScope();
  if (error) throw new Error(error.message);
  return Promise.all(outputs.map(async (name) => [...new Uint8Array(await readBack(device, buffers[name]))]));
}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    shutil.copytree(EXAMPLE, folder, ignore=shutil.ignore_patterns("plans"), dirs_exist_ok=True)
    with browser_on(folder) as browser:
        yield folder, browser


@pytest.mark.parametrize("case", CASES)
def test_an_exported_plan_gives_the_same_bits(site, monkeypatch, case):
    folder, browser = site
    monkeypatch.chdir(folder)
    options, inputs, expected = case()
    export(case.__name__, "wgsl", *options)
    browser.open(f"{case.__name__}/")
    arguments = [".", {name: list(array.tobytes()) for name, array in inputs.items()}, list(expected)]
    found = browser.evaluate(f"({RUN.replace('./', '../')})(...{json.dumps(arguments)})")
    for got, array in zip(found, expected.values(), strict=True):
        assert bytes(got) == array.tobytes()


def test_the_page(site):
    folder, browser = site
    shutil.rmtree(folder / "plans", ignore_errors=True)
    browser.open()
    assert "run export.sh" in browser.wait_for("problem.textContent")

    subprocess.run([folder / "export.sh"], check=True, stdout=subprocess.DEVNULL)
    largest = os.environ.get("LANESORT_TEST_LARGEST_POWER", "11")
    browser.open(f"?largest={largest}")
    browser.wait_for("problem.textContent || !measure.disabled")
    browser.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    browser.evaluate("measure.click()")
    browser.wait_for("!measure.disabled || problem.textContent")
    assert browser.evaluate("problem.textContent") == ""
    assert "Every result equals" in browser.evaluate("document.getElementById('status').textContent")
    assert browser.evaluate("plot.querySelectorAll('circle').length") == int(largest) - 9

    picture = browser.screenshot()
    Path("page.png").write_bytes(picture)
    box = browser.evaluate("cloud.getBoundingClientRect().toJSON()")
    pixels = matplotlib.image.imread(io.BytesIO(picture))
    cloud = pixels[int(box["top"]) : int(box["bottom"]), int(box["left"]) : int(box["right"]), :3]
    assert 0.05 < np.mean(np.ptp(cloud, axis=2) > 0.3) < 0.7, "the knot is not in colour on the canvas"
