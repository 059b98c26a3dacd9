"""Row order, batch size, thread count and units change nothing that a coefficient means."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import fitline

seeds = st.integers(0, 2**32)


def random_table(seed):
    generator = np.random.default_rng(seed)
    rows = int(generator.choice([40, 300, 9000]))
    a, b = generator.normal(size=(2, rows))
    group = generator.permutation(np.arange(rows) % 3)
    y = 0.1 * a + 0.05 * group + generator.normal(size=rows)
    return pl.DataFrame({"a": a, "b": a + b, "group": np.array(list("xyz"))[group], "y": y})


def figures(model):
    return model.terms["estimate", "std_error", "p_value"].to_numpy()


@given(seeds)
def test_row_order(seed):
    table = random_table(seed)
    shuffled = table.sample(fraction=1, shuffle=True, seed=seed)
    assert_allclose(figures(fitline.fit(shuffled, "y")), figures(fitline.fit(table, "y")), 1e-8)


@given(seeds, st.integers(2, 9), st.integers(1, 4))
def test_batch_size_and_thread_count(tmp_path_factory, seed, batches, threads):
    table, folder = random_table(seed), tmp_path_factory.mktemp("parts")
    for index, part in enumerate(table.iter_slices(len(table) // batches + 1)):
        part.write_parquet(folder / f"{index}.parquet")
    whole = fitline.fit(table, "y")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FITLINE_THREADS", str(threads))
        in_parts = fitline.fit(folder, "y")
    assert_allclose(figures(in_parts), figures(whole), 1e-9)
    assert in_parts.scores["held_out"] == pytest.approx(whole.scores["held_out"], rel=1e-9)


@given(seeds, st.integers(-30, 30), st.sampled_from([0, 273.15, -1e6]), st.integers(-20, 20))
def test_units(seed, exponent, origin, target_exponent):
    table, scale, target_scale = random_table(seed), 10.0**exponent, 10.0**target_exponent
    converted = table.with_columns((pl.col("a") + origin) * scale, pl.col("y") * target_scale)
    found = figures(fitline.fit(converted, "y"))
    found[1, :2] *= scale
    found[:, :2] /= target_scale
    assert_allclose(found[1:], figures(fitline.fit(table, "y"))[1:], 1e-6)
