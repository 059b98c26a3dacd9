import os
import time

import numpy as np
import polars as pl
import pytest

from fitline.exact import gathering
from fitline.fitting.estimators import reweighting
from fitline.passes import spool
from fitline.tables.formats import delimited

ROWS = 12_000


@pytest.fixture(scope="session")
def frame():
    """Numbers with blanks, a category with a late level, dates, and several targets."""
    rng = np.random.default_rng(7)
    x = rng.normal(size=(ROWS, 3)) * [1, 30, 0.01] + [0, 2000, 5]
    shop = rng.choice(["east", "north", "west"], ROWS).astype(object)
    shop[-40:] = "zenith"
    signal = 2 * x[:, 0] - (x[:, 1] - 2000) / 30 + (shop == "west")
    noisy = signal + rng.logistic(size=ROWS)
    return pl.DataFrame(
        {
            "a": x[:, 0],
            "b": x[:, 1],
            "c": pl.Series(np.where(rng.random(ROWS) < 0.02, np.nan, x[:, 2]), nan_to_null=True),
            "shop": shop.tolist(),
            "day": np.datetime64("2020-01-01") + rng.integers(500, size=ROWS),
            "firm": rng.integers(40, size=ROWS),
            "w": rng.uniform(0.5, 2, ROWS),
            "y": signal + rng.standard_t(3, ROWS),
            "sold": np.where(noisy > 0, "yes", "no"),
            "grade": np.array(["low", "mid", "top"])[np.digitize(noisy, [-1, 1])],
        }
    )


@pytest.fixture(scope="session")
def files(frame, tmp_path_factory):
    """The frame as one CSV file, and as folders of CSV and of Parquet parts."""
    root = tmp_path_factory.mktemp("tables")
    frame.write_csv(root / "whole.csv")
    for kind in ("csv", "parquet"):
        (root / kind).mkdir()
        for number, part in enumerate(frame.iter_slices(3_500)):
            getattr(part, f"write_{kind}")(root / kind / f"{number}.{kind}")
    return root


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    """Small files then take the paths of large ones: many pieces, a spool on disk, no rows held."""
    monkeypatch.setattr(delimited, "PIECE_BYTES", 200_000)
    monkeypatch.setattr(spool, "_MEMORY_BYTES", 200_000)
    monkeypatch.setattr(gathering, "SAMPLE_ROWS", 2_000)
    monkeypatch.setattr(gathering, "WHOLE_ROWS", 6_000)
    monkeypatch.setattr(reweighting, "_HELD_BYTES", 0)


@pytest.fixture(scope="session")
def eventually():
    def wait(condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    return wait


@pytest.fixture(scope="module")
def cluster():
    """A client of two worker processes, which come back however often they are killed."""
    from distributed import Client

    from fitline.passes.cluster import local

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(local, "thread_count", lambda: 2)
        patch.setattr(local, "_RESTARTS", 100)
        with local.local_scheduler() as address, Client(address, set_as_default=False) as client:
            yield client


@pytest.fixture
def client(cluster):
    cluster.wait_for_workers(2, timeout=60)
    return cluster


@pytest.fixture
def workers(client):
    """Their process ids."""
    return list(client.run(os.getpid).values())
