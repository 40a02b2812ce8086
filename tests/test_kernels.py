"""Kernels: when they are compiled, and the cache of their machine code."""

import os
import subprocess
import sys

import numpy as np
import pytest

from searchnb.runtime import arrays
from searchnb.runtime.matrices import dot_products
from tests.helpers import ROOT, posix_only, python

KERNELS = """
import numpy as np
from helping import step
from searchnb.runtime.jit import Kernel

@Kernel
def stepped(number):
    return step(number)

@Kernel
def sums(values, size):
    room = np.zeros(size, np.float32)
    for row in range(len(values)):
        room[row] = values[row, 0] + values[row, 1]
    return room, np.exp(room[0])
"""
HELPER = """
from searchnb.runtime.jit import helper
STEP = {}
@helper
def step(number):
    return number + STEP
"""
LARGE = 10**9


@pytest.fixture
def ran(tmp_path):
    """Runs code in a new process. Gives what it printed, and whether it imported numba."""
    (tmp_path / "kernels.py").write_text(KERNELS, "utf-8")
    (tmp_path / "helping.py").write_text(HELPER.format(1), "utf-8")

    def run(code=f"print(stepped.sized({LARGE})(1))", **settings):
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache"), **settings}
        environment["PYTHONPATH"] = str(ROOT)
        code = f"from kernels import *\nimport sys\n{code}\nprint('numba' in sys.modules)"
        command = [sys.executable, "-B", "-c", code]
        output = subprocess.check_output(command, env=environment, cwd=tmp_path, text=True)
        *lines, compiled = output.splitlines()
        return "\n".join(lines), compiled == "True"

    return run


def test_the_cache_is_used_only_while_it_is_sound(ran, tmp_path):
    assert [ran(), ran()] == [("2", True), ("2", False)]
    (code,) = tmp_path.glob("cache/*/*")
    data = code.read_bytes()
    code.write_bytes(data[:-800] + bytes(500) + data[-300:])  # as after a power cut
    assert [ran(), ran()] == [("2", True), ("2", False)]
    (tmp_path / "helping.py").write_text(HELPER.format(2), "utf-8")
    assert ran() == ("3", True)
    assert list(tmp_path.glob("cache/*/*")) == [code]
    code.unlink()
    code.mkdir()  # it can be neither read nor written, even by root
    assert ran() == ("3", True)


EACH_TYPE = f"""
table = np.arange(12).reshape(3, 4)
for values in table, table.astype(np.float64), table[:, ::2], np.asfortranarray(table):
    room, first = sums.sized({LARGE})(values, 3)
    print(room.tolist(), room.dtype, round(first, 2))
try:
    sums.sized({LARGE})(table, -1)
except ValueError as error:
    print(error)
"""


def test_cached_code_answers_for_each_type_and_raises_as_compiled_code_does(ran):
    whole, skipping = "[1.0, 9.0, 17.0] float32 2.72", "[2.0, 10.0, 18.0] float32 7.39"
    expected = "\n".join([whole, whole, skipping, whole, "negative dimensions not allowed"])
    assert [ran(EACH_TYPE), ran(EACH_TYPE)] == [(expected, True), (expected, False)]
    own_use = "import numba\nprint(numba.njit(lambda: np.ones(2))().tolist())\n"
    assert ran(EACH_TYPE + own_use + EACH_TYPE)[0] == f"{expected}\n[1.0, 1.0]\n{expected}"


def test_a_middling_job_loads_code_but_compiles_none(ran):
    code = "Kernel.interpreted = lambda *_: 'interpreted'\nprint(stepped.sized(100_000)(1))"
    assert ran(code) == ("interpreted", False)
    ran()
    assert ran(code) == ("2", False)


def test_a_program_that_switches_numba_off_still_gets_answers(ran):
    assert ran(NUMBA_DISABLE_JIT="1")[0] == "2"


@posix_only
def test_where_the_package_cannot_be_written_the_user_s_cache_is(ran, tmp_path):
    (tmp_path / "__pycache__").touch()
    home = {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": "", "NUMBA_CACHE_DIR": ""}
    assert [ran(**home), ran(**home)] == [("2", True), ("2", False)]
    assert len(list(tmp_path.glob("home/**/searchnb/*.kernel"))) == 1


def test_a_large_batch_spends_no_time_on_interpreted_kernels(news):
    code = """if True:
        import sys
        from searchnb import Classifier
        from searchnb.runtime.jit import Kernel
        classifier = Classifier.open(sys.argv[1])
        label = classifier.classify("央行宣布降息").label
        Kernel.interpreted = None
        assert classifier.classify_many(["央行宣布降息"] * 5000).labels == [label] * 5000"""
    assert python(code, news.path).wait() == 0


@pytest.mark.parametrize("size", [0, 1, 63, 64, 65, 5000])
def test_searching_in_order_finds_what_numpy_does(size):
    chance = np.random.default_rng(size)
    ordered = np.sort(chance.integers(100, 2000, size))
    for count in 0, 1, 64, 65, 3000:
        wanted = np.sort(chance.integers(0, 2100, count))
        for search in arrays._search_in_order.interpreted, arrays._search_in_order.sized(LARGE):
            assert search(ordered, wanted).tolist() == ordered.searchsorted(wanted).tolist()


@pytest.mark.parametrize(("count", "dimensions"), [(3, 5), (256, 64), (777, 67)])
def test_dot_products_are_numpys(count, dimensions):
    vectors, axes = np.split(
        np.random.default_rng(0).normal(size=(count + 30, dimensions)), [count]
    )
    assert dot_products(vectors, axes) == pytest.approx(vectors @ axes.T, abs=1e-4)
