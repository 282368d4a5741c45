import os

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import pgm
from pgm import CPT, HMM, BayesNet, Gaussian, NaiveBayes, Poisson, fit
from pgm.learning import partitioned
from pgm.learning.cases import Cases
from tests.learning.witness import assert_same_tables, with_holes

NET = BayesNet(
    [
        CPT("Kind", {"a": 0.3, "b": 0.5, "c": 0.2}),
        CPT("Flag", {"a": 0.9, "b": 0.4, "c": 0.2}, "Kind"),
        Gaussian("Size", 1e6 + np.array([0, 3, 6]), 1, "Kind"),
        Poisson("Calls", [1, 4], "Flag"),
    ]
)
WHOLE = (
    NET.sample(120, seed=0)
    .astype({"Kind": str, "Flag": "boolean"})
    .sort_values("Kind", ignore_index=True)
)
HOLED = with_holes(WHOLE, 0.2)
REGIMES = HMM([[0.9, 0.1], [0.2, 0.8]], Gaussian("Y", [0, 3], 1))
SERIES = REGIMES.sample(20, seed=0, sequences=5).drop(columns="X")


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="sync"):
        yield


def assert_same_fit(found, expected):
    assert_same_tables(found, expected, rtol=1e-8)
    assert found.training.log_likelihoods == pytest.approx(expected.training.log_likelihoods)
    assert found.training.unseen == expected.training.unseen


@pytest.mark.parametrize("rows", [WHOLE, HOLED], ids=["counted", "em"])
@pytest.mark.parametrize("partitions", [1, 11])
def test_partitions_add_up_to_the_whole(rows, partitions):
    parts, options = dd.from_pandas(rows, npartitions=partitions), {"max_iter": 3, "tol": 0}
    assert_same_fit(fit(NET, parts, 1, **options), fit(NET, rows, 1, **options))
    options["kinds"] = {"Calls": "poisson"}
    assert_same_fit(fit(NET.dag, parts, **options), fit(NET.dag, rows, **options))
    assert_same_fit(*(NaiveBayes.from_data(each, "Kind", **options) for each in (parts, rows)))


def test_random_starts_do_not_depend_on_the_partitions():
    rows = WHOLE.assign(Kind=pd.Categorical([None] * len(WHOLE), list("abc")))
    both = dd.from_pandas(rows, npartitions=3), rows
    assert_same_fit(*(fit(NET.dag, each, max_iter=1, tol=0, restarts=2) for each in both))


def test_empty_partitions_count_for_nothing():
    parts = dd.from_pandas(HOLED, npartitions=6)
    kept, options = HOLED[HOLED.index >= 50], {"max_iter": 2, "tol": 0}
    assert_same_fit(
        fit(NET.dag, parts.map_partitions(lambda part: part.loc[50:]), **options),
        fit(NET.dag, kept, **options),
    )


def test_answers_are_lazy_and_keep_the_index():
    parts = dd.from_pandas(HOLED, npartitions=4)
    for target in ("Kind", "Flag"):
        pd.testing.assert_frame_equal(
            NET.predict_proba(parts, target).compute(), NET.predict_proba(HOLED, target)
        )
    pd.testing.assert_series_equal(NET.log_likelihood(parts).compute(), NET.log_likelihood(HOLED))
    assert NET.predict(parts, "Kind").compute().tolist() == NET.predict(HOLED, "Kind").tolist()
    with pytest.raises(pgm.EvidenceError, match="Did you mean 'Kind'"):
        NET.predict_proba(parts, "Knid")


@pytest.mark.parametrize("interleaved", [False, True])
def test_a_sequence_split_across_partitions_is_joined(interleaved):
    rows = SERIES.iloc[np.argsort(SERIES.index % 20, kind="stable")] if interleaved else SERIES
    parts = dd.from_pandas(rows.reset_index(drop=True), npartitions=7)
    options = {"by": "sequence", "max_iter": 2, "tol": 0}
    assert_same_fit(fit(REGIMES, parts, **options), fit(REGIMES, rows, **options))
    both = [REGIMES.log_likelihood(each, by="sequence") for each in (parts, rows)]
    pd.testing.assert_series_equal(both[0].compute(), both[1])
    assert_same_fit(*(HMM.from_data(each, 2, restarts=1, **options) for each in (parts, rows)))


def test_one_sequence_in_several_partitions_is_refused():
    with pytest.raises(pgm.EvidenceError, match="one sequence in 3 partitions"):
        fit(REGIMES, dd.from_pandas(SERIES[["Y"]], npartitions=3))


def test_a_cluster_gives_the_same_fit_even_when_a_worker_is_lost(monkeypatch):
    total, steps = partitioned.PartitionedCases.total, []
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=50,
    )
    with cluster, Client(cluster) as client, dask.config.set(scheduler=client):

        def expect_and_lose_a_worker(self, job, model):
            if job is Cases.expect:
                steps.append(client.run(os.getpid))
            if job is Cases.expect and len(steps) == 2:
                holder = max(client.has_what().items(), key=lambda item: len(item[1]))[0]
                with pytest.raises(OSError, match=r"[cC]losed"):
                    client.run(os._exit, 1, workers=[holder])
            return total(self, job, model)

        monkeypatch.setattr(partitioned.PartitionedCases, "total", expect_and_lose_a_worker)
        parts = dd.from_pandas(HOLED, npartitions=4)
        found = fit(NET, parts, max_iter=3, tol=0)
        beliefs = found.predict_proba(parts, "Kind").compute()
    assert len(set(steps[0].values()) - {os.getpid()}) == 2
    assert set(steps[0].values()) - set(steps[-1].values())
    assert_same_fit(found, fit(NET, HOLED, max_iter=3, tol=0))
    pd.testing.assert_frame_equal(beliefs, found.predict_proba(HOLED, "Kind"))
