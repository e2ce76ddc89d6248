import subprocess
import sys

import numpy as np
import pytest

import rangelab as rl
from rangelab.solvers.support import memory


@pytest.fixture(autouse=True)
def no_limit_is_set(monkeypatch):
    monkeypatch.setenv(memory.VARIABLE, "")


def test_the_limit_can_be_set_and_unset():
    usual, costs = rl.memory_limit(), np.zeros((100, 100, 50))
    model = rl.Model.grid(costs, rl.Potts())
    rl.set_memory_limit(0.001)
    with pytest.raises(rl.TooLarge, match=r"limit is 1\.024 MiB.*RANGELAB_MEMORY_LIMIT"):
        rl.solve(model, "trws")
    rl.set_memory_limit(None)
    assert rl.memory_limit() == usual


@pytest.mark.parametrize("text", ["lots", "0", "-1", "nan", "1,5"])
def test_a_bad_limit_is_named(monkeypatch, text):
    monkeypatch.setenv(memory.VARIABLE, text)
    with pytest.raises(rl.InputError, match="RANGELAB_MEMORY_LIMIT must be"):
        rl.memory_limit()


@pytest.mark.parametrize(
    ("membership", "settings"),
    [
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": "4096"}),
        ("0::/", {"memory.max": "4096"}),
        ("5:cpu:/\n4:memory:/docker/hidden\n0::/", {"memory/memory.limit_in_bytes": "4096"}),
    ],
)
def test_control_groups_are_read(tmp_path, membership, settings):
    files = {"proc/self/cgroup": membership} | {f"sys/fs/cgroup/{name}": text for name, text in settings.items()}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert list(memory._group_limits(tmp_path)) == [4096]


def test_the_default_follows_a_batch_job(monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "1024")
    code = "import rangelab; print(rangelab.memory_limit())"
    assert float(subprocess.check_output([sys.executable, "-c", code])) == 0.8


def test_a_search_that_outgrows_the_limit_ends_with_a_valid_bracket():
    """Tables on a complete graph: cycles and elimination cannot close it."""
    rng = np.random.default_rng(0)
    edges = np.column_stack(np.triu_indices(30, 1))
    model = rl.Model(np.zeros((30, 4)), edges, rl.Tables(rng.integers(0, 10, (len(edges), 4, 4))))
    rl.set_memory_limit(0.003)
    result = rl.solve(model, "exact")
    assert result.status == "limit"
    assert model.floor < result.lower_bound < result.energy == model.energy(result.labels)
