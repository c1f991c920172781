"""A wheel in a new environment outside the checkout.

It is packed from the build folder that LANESORT_BUILD names. `./dev wheel` sets LANESORT_WHEELS instead, and runs these
tests in an environment that has its wheel already.
"""

import os
import re
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.skipif(not {"LANESORT_BUILD", "LANESORT_WHEELS"} & set(os.environ), reason="there is no wheel")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    if "LANESORT_WHEELS" in os.environ:
        return Path(sys.prefix)
    home = tmp_path_factory.mktemp("environment")
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    tools = os.environ | {"PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])}
    del tools["PYTHONPATH"]
    packing = ["--no-build-isolation", "--config-settings=cmake.source-dir=tests/python/prebuilt"]
    subprocess.run([*pip, "wheel", "--no-deps", *packing, "--wheel-dir", home, ROOT], env=tools, check=True)

    venv.create(home, symlinks=True)
    installing = ["--python", home / "bin/python", "install", "--no-index", "--no-deps", *home.glob("*.whl")]
    subprocess.run([*pip, *installing], env=tools, check=True)
    for numpy_folder in Path(np.__file__).parents[1].glob("numpy*"):
        (next(home.glob("lib/*/site-packages")) / numpy_folder.name).symlink_to(numpy_folder)
    return home


def run(home, program, *arguments):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command = [home / "bin" / program, *arguments]
    return subprocess.run(command, cwd=home, env=environment, stdout=subprocess.PIPE, text=True, check=False)


def test_it_carries_its_types_and_notices(home):
    package = Path(run(home, "python", "-c", "import lanesort; print(lanesort.__path__[0])").stdout.strip())
    assert package.is_relative_to(home)
    assert (package / "py.typed").exists() and (package / "_core.pyi").exists()
    for name in ["nanobind", "robin_map"]:
        assert "Copyright" in (package / f"notices/{name}.txt").read_text()


def test_it_brings_the_command(home):
    np.save(home / "in.npy", np.array([3, 1, 2]))
    assert run(home, "lanesort", "sort", "in.npy", "-o", "out.npy", "--device", "cpu").returncode == 0
    assert np.load(home / "out.npy").tolist() == [1, 2, 3]
    assert run(home, "lanesort", "shuffle").returncode == 2


@pytest.mark.parametrize(
    "page", sorted(path.relative_to(ROOT) for path in [*ROOT.glob("*.md"), ROOT / "docs/python.md"]), ids=str
)
def test_the_first_example_of_a_page_runs(home, page):
    example = re.search(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    if example is None:
        pytest.skip(f"{page} has no Python example")
    assert run(home, "python", "-c", example[1]).returncode == 0
