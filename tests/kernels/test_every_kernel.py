"""What holds for every kernel in the table, as a study names it."""

import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from fusion import FusionError, KernelSet
from fusion.kernels import KERNELS, make_kernel
from fusion.kernels.stored import extend_kernel, store_kernel
from fusion.sources.records import Source
from fusion.study.kernel_specs import kernel_specs
from fusion.study.low_rank import kernel_obstacle
from tests.kernels.samples import assert_close, assert_kernel, families, graph, memberships, random_sequence, table

KEYS = {
    "normalized": {"of": "linear"},
    "centered": {"of": "polynomial"},
    "trace-scaled": {"of": "linear"},
    "combination": {"of": ["linear", {"kernel": "rbf", "scales": 2}], "weights": [1, 2, 3]},
    "product": {"of": ["linear", "rbf"]},
    "function": {"function": "tests.kernels.samples:squared_products"},
    "integral": {"function": "tests.kernels.samples:wave"},
}


def data_of(source_type, count):
    if source_type == "sequence":
        rng = np.random.default_rng(0)
        return [*families(), "", "MK", *(random_sequence(rng, 25) for _ in range(count - 20))]
    values = table(count, 8, missing=0.1)
    values[4] = np.nan
    return {
        "expression": lambda: values,
        "annotation": lambda: memberships(count),
        "network": lambda: graph(count, 5 / count),
        "kernel": lambda: table(count) @ table(count).T,
    }[source_type]()


# The esm2 kernel needs a model, and has tests of its own.
@pytest.fixture(params=[name for name in KERNELS if name != "esm2"])
def case(request):
    entry = {"kernel": request.param, **KEYS.get(request.param, {})}
    types = ("expression", "sequence", "annotation", "network", "kernel")
    source_type = next(filter(make_kernel(completed(entry, "expression")).accepts, types))
    return completed(entry, source_type), source_type


def completed(entry, source_type):
    [settings] = kernel_specs("s", SimpleNamespace(type=source_type, kernels=[entry])).values()
    return settings


def test_kernel_is_semidefinite_with_missing_values_and_the_same_on_two_threads(case):
    kernel, data = make_kernel(*case), data_of(case[1], 270)
    with threadpool_limits(1):
        matrix = kernel(data)
        assert matrix.dtype == np.float32
        assert_kernel(matrix)
    with threadpool_limits(2):
        np.testing.assert_array_equal(kernel(data), matrix)


def test_stored_kernel_is_centred_and_scaled_and_extends_to_its_own_proteins(case, tmp_path):
    settings, source_type = case
    rows, ids = np.delete(np.arange(33), [0, 7, 32]), [f"p{row}" for row in range(33)]
    source = Source("s", source_type, rows, data_of(source_type, 30))
    store_kernel("s.k", settings, source, ids, tmp_path / "s.k.npy", tmp_path / "s.k.json")
    [stored] = KernelSet.open(tmp_path).kernels
    centring = np.eye(30) - 1 / 30
    centred = centring @ make_kernel(settings)(source.data) @ centring
    expected = np.zeros((33, 33))
    expected[np.ix_(rows, rows)] = centred * 30 / centred.trace()
    assert_close(stored.matrix, expected)
    assert stored.scale == pytest.approx(30 / centred.trace())
    if source_type in ("network", "kernel"):
        with pytest.raises(FusionError, match="no meaning for new proteins"):
            extend_kernel(tmp_path, "s.k", source, source.data)
    else:
        block, own = extend_kernel(tmp_path, "s.k", source, source.data[3:20], settings=settings)
        assert_close(block, expected[rows[3:20]], 1e-4)
        assert_close(own, expected.diagonal()[rows[3:20]], 1e-4)


def test_low_rank_form_is_close_and_semidefinite_unless_a_study_would_refuse_it(case, tmp_path):
    settings, source_type = case
    source, everyone = Source("s", source_type, np.arange(1, 31), data_of(source_type, 30)), np.arange(33)

    def built(low_rank):
        ids = [f"p{row}" for row in everyone]
        store_kernel("s.k", settings, source, ids, tmp_path / "s.k.npy", tmp_path / "s.k.json", low_rank)
        return KernelSet.open(tmp_path).combine([1], everyone, everyone)

    if kernel_obstacle("s", settings):
        with pytest.raises(FusionError, match="no low-rank form"):
            built(True)
    else:
        matrix = built(True)
        assert_close(matrix, built(False), 0.1)
        assert np.linalg.eigvalsh(matrix).min() > -1e-4


@pytest.mark.parametrize(
    ("name", "source_type"),
    [("spectrum", "sequence"), ("rbf", "expression"), ("walk-profile", "network"), ("tanimoto", "annotation")],
)
def test_building_takes_under_three_times_the_results_memory(name, source_type):
    kernel, data = make_kernel(name), data_of(source_type, 1500)
    kernel(data_of(source_type, 300))
    with threadpool_limits(1):
        tracemalloc.start()
        matrix = kernel(data)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 3 * matrix.nbytes
