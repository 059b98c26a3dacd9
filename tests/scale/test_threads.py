"""BLAS's own threads rest during a tall fit, and are given back afterwards."""

import numpy as np
import pytest

import fitline
from fitline.fitting import pipeline
from fitline.passes.runner import _thread_pools


def blas_threads():
    return {pool["num_threads"] for pool in _thread_pools().select(user_api="blas").info()}


@pytest.mark.parametrize(("rows", "threads"), [(200_000, 1), (500, 2)])
def test_only_a_tall_fit_is_scored_on_one_thread(monkeypatch, rows, threads):
    seen, assemble = [], pipeline.assemble

    def watched(*arguments):
        seen.append(blas_threads())
        return assemble(*arguments)

    monkeypatch.setattr(pipeline, "assemble", watched)
    table = np.random.default_rng(0).normal(size=(rows, 3))
    with _thread_pools().limit(limits=2, user_api="blas"):
        if blas_threads() != {2}:
            pytest.skip("this BLAS has no thread pool to limit")
        fitline.fit(table[:, :2], table[:, 2])
        assert seen == [{threads}]
        assert blas_threads() == {2}
