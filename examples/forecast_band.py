"""Demand drifts in calm and busy spells. Learn both regimes, and forecast with a band."""

import numpy as np

import pgm

demand = pgm.Gaussian(
    "Demand",
    mean={"calm": 10, "busy": 45},
    std={"calm": 2, "busy": 6},
    parents="Spell",
    coefficients={"Demand[t-1]": {"calm": 0.8, "busy": 0.5}},
)
spells = {"calm": {"calm": 0.96, "busy": 0.04}, "busy": {"calm": 0.1, "busy": 0.9}}
market = pgm.DynamicBayesNet(
    initial=[pgm.CPT("Spell", {"calm": 1, "busy": 0}), pgm.Gaussian("Demand", 50, 3)],
    transition=[pgm.CPT("Spell", spells, parents="Spell[t-1]"), demand],
)
days = market.sample(1500, seed=0)["Demand"]
past = days[:1000]

hmm = pgm.HMM.from_data(past, ["calm", "busy"], lags=1, restarts=2, name="Spell")
slopes = hmm.sensor.coefficients["Demand[t-1]"]
print(slopes.round(2), hmm.filter(past).tail(1).round(2), sep="\n")
assert np.allclose(slopes, [0.8, 0.5], atol=0.06)

# The band widens, and leans towards the regime that may come.
week = hmm.predict(past, "Demand", steps=7, quantiles=[0.05, 0.95])
print(week.round(1))
assert (week[0.95] - week[0.05]).is_monotonic_increasing

# It should hold nine in ten of the days that the model never saw.
ends = range(1000, 1500, 5)
bands = hmm.predict([days[:end] for end in ends], "Demand", quantiles=[0.05, 0.95])
came = days[ends].to_numpy()
held = ((bands[0.05] <= came) & (came <= bands[0.95])).mean()
print(f"The 90% band for tomorrow held on {held:.0%} of the days tried.")
assert 0.82 < held < 0.98
