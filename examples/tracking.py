"""Track a boat by a radar that loses it for a while, and sometimes gets only one coordinate."""

import numpy as np
import pandas as pd

import pgm

state = ["east", "north", "east speed", "north speed"]
moves = pd.DataFrame(np.eye(4) + np.eye(4, k=2), state, state)
radar = pd.DataFrame(np.eye(2, 4), ["east", "north"], state)
gusts = np.diag([0, 0, 0.01, 0.01])
truth = pgm.StateSpace(moves, radar, gusts, 9 * np.eye(2), [0, 0, 1, 0.5], np.eye(4))

voyage = truth.sample(400, seed=0)
path = pd.DataFrame(voyage["X"].tolist(), columns=state)[["east", "north"]]
blips = pd.DataFrame(voyage["Y"].tolist(), columns=["east", "north"])
blips = blips.mask(np.random.default_rng(0).random(blips.shape) < 0.2)
blips.loc[150:189] = np.nan

# We know how boats move, but not where this one began, nor how noisy the radar is.
guess = pgm.StateSpace(moves, radar, gusts, np.eye(2))
boat = pgm.fit(guess, blips, fixed=["transition", "sensor", "transition_cov"])
print("The radar's covariance:", boat.sensor_cov.round(1), sep="\n")
assert np.allclose(boat.sensor_cov, truth.sensor_cov, atol=2)

live, hindsight = boat.filter(blips), boat.smooth(blips)
errors = {
    name: ((places[path.columns] - path) ** 2).mean(axis=None) ** 0.5
    for name, places in [("radar", blips), ("smoothed", hindsight["mean"])]
}
print(pd.Series(errors, name="error").round(2))
assert errors["smoothed"] < errors["radar"] / 1.5

# In the gap the filter's doubt grows to the end, while the smoother's peaks in the middle.
assert live["std"]["east"].loc[150:189].idxmax() == 189
assert abs(hindsight["std"]["east"].idxmax() - 170) < 5

print(boat.predict(blips, steps=10, quantiles=[0.05, 0.95]).iloc[-1].unstack().round(1))
