"""A wheel, packed from the build folder that LANESORT_BUILD names, in a new environment outside the checkout."""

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

pytestmark = pytest.mark.skipif("LANESORT_BUILD" not in os.environ, reason="LANESORT_BUILD is not set")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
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


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_it_carries_its_libraries_and_types(home):
    maps = run(home, "python", "-c", "import lanesort; print(open('/proc/self/maps').read())").stdout
    assert str(home) in maps
    assert all(path.startswith(str(home)) for path in re.findall(r"/\S*lib(?:hwy|fmt|glslang|SPIRV)\S*", maps))
    package = next(home.glob("lib/*/site-packages/lanesort"))
    assert (package / "py.typed").exists() and (package / "_core.pyi").exists()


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
