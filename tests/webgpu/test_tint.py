"""Chromium's WGSL compiler, which is stricter than wgpu's, takes the listed kernels without a message."""

import json
import os
import shutil
import subprocess

import pytest
from browser import browser_on

COMPILE = """(async names => {
  const adapter = await navigator.gpu.requestAdapter();
  const device = await adapter.requestDevice({requiredFeatures: ["subgroups"]});
  const messages = [];
  for (const name of names) {
    const module = device.createShaderModule({code: await (await fetch(name)).text()});
    const found = (await module.getCompilationInfo()).messages;
    messages.push(...found.map(each => `${name}:${each.lineNum}: ${each.message}`));
  }
  return messages;
})"""


@pytest.mark.skipif(shutil.which("chromium") is None, reason="Chromium is not installed")
def test_the_listed_kernels_compile(tmp_path):
    subprocess.run([os.environ["LANESORT_PRINT_WGSL"], tmp_path], check=True)
    names = sorted(path.name for path in tmp_path.iterdir())
    assert len(names) > 20
    (tmp_path / "divergent.wgsl").write_text(
        "@compute @workgroup_size(2) fn f(@builtin(local_invocation_index) i: u32) { if i > 0 { workgroupBarrier(); } }"
    )
    with browser_on(tmp_path) as browser:
        browser.open()
        browser.wait_for("navigator.gpu !== undefined")
        assert browser.evaluate(f"{COMPILE}({json.dumps(names)})") == []
        assert "uniform control flow" in browser.evaluate(f"{COMPILE}(['divergent.wgsl'])")[0]
