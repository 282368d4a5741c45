"""Mixtures and regressions under a regime, against the general method and the unrolled network."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pgm
from pgm import CPT, HMM, Gaussian
from pgm.inference.hmm import regimes
from pgm.inference.kalman import regression
from pgm.nodes import root_moments

SHAPES = [(2, 0, 0), (1, 2, 0), (2, 1, 0), (2, 0, 2), (1, 1, 2), (1, 0, 0)]
"""Components, lags, and the entries of a vector."""


def random_model(components, lags, width, has_input=False):
    rng = np.random.default_rng(components + 3 * lags + 9 * width)
    parents = ["Pick", "S"] if components > 1 else ["S"]
    rows = [components, 3] if components > 1 else [3]
    own = [width] if width else []
    slopes = {f"Y[t-{k}]": rng.normal(0, 0.3, rows + own * 2) for k in range(lags, 0, -1)}
    roots = rng.normal(size=[*rows, width, 2 * width])
    spread = {"cov": roots @ roots.mT} if width else {"std": rng.uniform(0.5, 2, rows)}
    nodes = [CPT("S", rng.dirichlet([2] * 3, 3), "S[t-1]")]
    nodes.append(CPT("Sign", rng.dirichlet([2] * 2, 3), "S"))
    if components > 1:
        nodes.append(CPT("Pick", rng.dirichlet([2] * components, 3), "S"))
    if has_input:
        nodes.append(Gaussian("U", 0, 1))
        slopes["U"] = rng.normal(size=rows + own)
    means = rng.normal(size=rows + own)
    nodes.append(Gaussian("Y", means, parents=parents, coefficients=slopes, **spread))
    unit = {"cov": np.eye(width)} if width else {"std": 1}
    firsts = [
        Gaussian(f"Y[{k}]", rng.normal(size=[3, *own]), parents="S", **unit) for k in range(lags)
    ]
    return pgm.DynamicBayesNet([CPT("S", [0.2, 0.3, 0.5]), *firsts], nodes)


def answers(model, data):
    fitted = pgm.fit(model, data, by="sequence", max_iter=2, tol=0)
    return [
        model.log_likelihood(data, by="sequence"),
        model.filter(data, "S", by="sequence"),
        model.smooth(data, "Sign", by="sequence"),
        model.predict(data, "S", steps=2, by="sequence"),
        model.most_likely(data, "S", by="sequence").states.astype(int),
        fitted.training.log_likelihoods,
        *[table.values for node in fitted.nodes for table in node.tables.values()],
    ]


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("has_input", [False, True])
def test_the_plain_chain_answers_as_the_general_method(shape, has_input, monkeypatch):
    model = random_model(*shape, has_input)
    data = model.sample(12, seed=0, sequences=9)[:-11].drop(columns="S")
    for column in {"Pick", "Sign"} & set(data):
        data[column] = data[column].mask(np.arange(len(data)) % 3 > 0)
    if not shape[1]:
        data["Y"] = data["Y"].mask(np.arange(len(data)) % 7 == 3)
    assert isinstance(model._method, regimes.Regimes) == (shape != (1, 0, 0) or has_input)
    fast = answers(model, data)
    monkeypatch.setattr(regimes, "regime_shape", lambda _: None)
    slow = random_model(*shape, has_input)
    assert not isinstance(slow._method, regimes.Regimes)
    for ours, theirs in zip(fast, answers(slow, data), strict=True):
        assert_allclose(ours, theirs, rtol=1e-7, atol=1e-10)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("width", [0, 2])
def test_a_mixture_is_fitted_alike_as_one_chain_of_joint_states(width, monkeypatch):
    hmm = HMM.from_data(readings(width), 3, components=2, restarts=1, max_iter=1, tol=0)
    data = hmm.sample(30, seed=0, sequences=5)[:-29][["sequence", "Y"]]
    data["Y"] = data["Y"].mask(np.arange(len(data)) % 7 == 3)
    weights = 1.0 + data["sequence"]
    fits = []
    for most, unused in [(6, "_summed_expectations"), (5, "_joint_expectations")]:
        with monkeypatch.context() as patch:
            patch.setattr(regimes, "JOINT_STATES", most)
            patch.delattr(regimes.Regimes, unused)
            fits.append(pgm.fit(hmm, data, by="sequence", weights=weights, max_iter=2, tol=0))
    assert_allclose(*[fit.training.log_likelihoods for fit in fits], rtol=1e-10)
    for ours, theirs in zip(*[fit.nodes for fit in fits], strict=True):
        for key, table in ours.tables.items():
            assert_allclose(table.values, theirs.tables[key].values, rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize("options", [{"components": 2}, {"lags": 1, "covariance": "tied"}])
def test_extrapolated_updates_fit_as_well_as_plain_ones_and_sooner(options):
    values = readings() - 4.5 * (np.arange(400) // 25 % 2)
    start = HMM.from_data(values, 2, restarts=1, max_iter=1, tol=0, **options)
    fixed = ["Y[0]"] * ("lags" in options)
    quick = pgm.fit(start, values, fixed=fixed, tol=1e-4).training
    plain = pgm.fit(start, values, fixed=fixed, max_iter=quick.iterations, tol=0).training
    assert quick.log_likelihood > plain.log_likelihood
    assert np.diff(quick.log_likelihoods).min() >= 0


@pytest.mark.parametrize("shape", SHAPES[:5])
def test_likelihoods_and_forecasts_are_those_of_the_unrolled_network(shape):
    model = random_model(*shape)
    seen = model.sample(2, seed=1)[["Y"]]
    seen["Y"] = [40 * seen["Y"][0], seen["Y"][1]]
    given = {f"Y[{step}]": value for step, value in seen["Y"].items()}
    net = model.unroll(5)
    assert model.log_likelihood(seen) == pytest.approx(net.log_probability(given))
    moments = model.predict(seen, "Y", steps=3)
    whole = model.predict(seen, "Y", steps=3, quantiles=[0.1])
    for step in (2, 3, 4):
        belief = net.query(f"Y[{step}]", given)
        for forecast in (moments, whole):
            assert_allclose(forecast["mean"].loc[step], belief.mean, rtol=1e-8)
            assert_allclose(forecast["std"].loc[step], belief.std, rtol=1e-8)
        if not shape[2]:
            assert belief.cdf(whole[0.1][step]) == pytest.approx(0.1)


def test_whole_readings_skip_the_general_conditioning(monkeypatch):
    model = random_model(1, 2, 0, has_input=True)
    data = model.sample(20, seed=0).drop(columns="S")
    monkeypatch.delattr(regression, "by_conditioning")
    assert np.isfinite(model.log_likelihood(data))


def test_far_forecasts_have_moments_and_refuse_quantiles():
    model = random_model(1, 2, 0)
    data = model.sample(5, seed=0, sequences=2)[["sequence", "Y"]]
    far = model.predict(data, "Y", steps=200, by="sequence")
    assert_allclose(far.iloc[199], far.iloc[-1])
    assert_allclose(far.iloc[200:203], model.predict(data[["Y"]][5:], "Y", steps=3))
    with pytest.raises(pgm.TooLargeError, match=r"only 10 steps.*particle_filter"):
        model.predict(data, "Y", steps=200, by="sequence", quantiles=0.5)


def readings(width=0):
    rng = np.random.default_rng(0)
    states = np.arange(400) // 25 % 2
    values = rng.normal(size=(400, width or 1)) * (1 + states[:, None]) + 6 * states[:, None]
    values[:, -1] += values[:, 0] / 2
    return values if width else values[:, 0]


@pytest.mark.parametrize(
    ("options", "width", "count"),
    [
        ({"components": 2}, 0, 13),
        ({"lags": 2}, 0, 15),
        ({"components": 2, "lags": 1, "covariance": "tied"}, 0, 16),
        ({"components": 2, "covariance": "diagonal"}, 2, 21),
        ({"lags": 1, "covariance": "diagonal"}, 2, 24),
        ({"covariance": "tied"}, 2, 10),
    ],
)
def test_every_call_works_on_a_fitted_model(options, width, count, tmp_path):
    values = readings(width)
    hmm = HMM.from_data(values, 2, restarts=1, tol=0.01, **options)
    total = hmm.log_likelihood(values)
    assert total == pytest.approx(hmm.training.log_likelihood)
    assert np.diff(hmm.training.log_likelihoods).min() > -1e-9
    assert hmm.n_parameters == count
    assert (hmm.most_likely(values).states == np.arange(400) // 25 % 2).mean() > 0.95
    few = values[20:28]
    filtered = hmm.filter(few)
    stream = hmm.stream()
    assert_allclose([stream.update(each) for each in few], filtered, atol=1e-12)
    assert_allclose(hmm.particle_filter(few, particles=500, seed=0), filtered, atol=0.3)
    assert np.log(hmm.messages(few).forward.iloc[-1].sum()) == pytest.approx(
        hmm.log_likelihood(few)
    )
    assert len(hmm.predict(few, "Y", steps=4, quantiles=[0.1, 0.9])) == 4
    drawn = hmm.sample(30, seed=0)
    assert hmm.log_likelihood(drawn) == hmm.log_likelihood(drawn[["Y"]])
    assert pgm.compare({"it": hmm}, drawn)["log_likelihood"]["it"] == hmm.log_likelihood(drawn)
    for show in ("structure", "tables", "states"):
        assert hmm.draw(show=show).source.startswith("digraph")
    for show in ("trellis", "filtered", "beliefs"):
        assert "Y" in hmm.draw(show=show, given=few[:3]).source
    pgm.save(hmm, tmp_path / "hmm.json")
    for copy in (pgm.load(tmp_path / "hmm.json"), pickle.loads(pickle.dumps(hmm))):
        assert copy == hmm
        again = pgm.fit(copy, values, max_iter=2, tol=0)
        assert type(again) is HMM
        assert again.training.log_likelihood >= total
        covs = again.sensor._covs
        assert (covs == covs[0]).all() == (options.get("covariance") == "tied")
        assert not width or (covs[:, 0, 1] == 0).all() == (options["covariance"] == "diagonal")


@pytest.mark.parametrize("lags", [0, 1])
@pytest.mark.parametrize("covariance", ["full", "diagonal", "tied"])
def test_labelled_states_give_the_covariances_of_the_residuals(covariance, lags):
    values = readings(2)
    states = np.arange(400) // 25 % 3 // 2
    table = pd.DataFrame(values, columns=["a", "b"]).assign(state=states)
    hmm = HMM.from_data(table, "state", lags=lags, covariance=covariance)
    errors = []
    for state in (0, 1):
        rows = np.flatnonzero(states[lags:] == state) + lags
        design = np.hstack([np.ones((len(rows), 1)), *[values[rows - 1]] * lags])
        errors.append(values[rows] - design @ np.linalg.lstsq(design, values[rows])[0])
    for state, own in enumerate([np.vstack(errors)] * 2 if covariance == "tied" else errors):
        cov = own.T @ own / len(own)
        assert_allclose(hmm.sensor.cov[state], cov * np.eye(2) if covariance == "diagonal" else cov)


def test_components_that_interleave_are_grouped_by_time_and_sorted():
    sensor = Gaussian("Y", [[0, 20], [10, 40], [30, 50]], 1, ["X", "Y component"])
    weights = CPT("Y component", [[0.3, 0.7], [0.5, 0.5], [0.6, 0.4]], "X")
    truth = HMM(0.85 * np.eye(3) + 0.05, [sensor, weights])
    values = truth.sample(3000, seed=0)["Y"]
    hmm = HMM.from_data(values, 3, components=2, restarts=1)
    assert_allclose(hmm.sensor.mean, truth.sensor.mean, atol=0.2)
    assert hmm.rename({"Y": "Z"}).log_likelihood(values.tolist()) == hmm.log_likelihood(values)
    assert_allclose(hmm.cpt("Y component"), truth.cpt("Y component"), atol=0.06)
    assert hmm.log_likelihood(values) == pytest.approx(hmm.training.log_likelihood)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([0.5, 1.5], {"components": 0}, "components"),
        ([0.5, 1.5], {"lags": 1.5}, "lags"),
        ([0.5, 1.5], {"covariance": "diag"}, "diagonal"),
        ([0.5, 1.5], {"lags": 2}, "Lower lags"),
        (list("abab"), {"components": 2}, "for Gaussian sensors"),
        ([0.5, 1.5, None, 2.5, 0.1], {"lags": 1}, "step 3.*Cut the data at its gaps"),
    ],
)
def test_bad_options_are_refused(data, options, message):
    with pytest.raises(pgm.PGMError, match=message):
        HMM.from_data(data, 2, **options)


@pytest.mark.parametrize("noise", [1, 0.02, 0.01, 1e-9])
def test_sums_of_products_serve_only_where_they_keep_the_residual(noise, monkeypatch):
    rng = np.random.default_rng(0)
    parent = rng.normal(size=2000)
    vectors = np.column_stack([parent, parent + noise * rng.normal(size=2000)])
    expected = np.linalg.qr(vectors - vectors.mean(axis=0), mode="r")
    if noise > 0.015:
        monkeypatch.delattr(root_moments, "triangular")
    found = root_moments.RootMoments.of_cases(vectors).roots[0]
    assert_allclose(abs(found), abs(expected), rtol=1e-10 if noise > 1e-3 else 1e-6)
