"""A script as an editor sees it: strict mypy checks each type that is asserted here."""

from typing import assert_type

import pandas as pd

import pgm

net = pgm.gallery.burglary()
posterior = net.query("Burglary", given={"JohnCalls": True})
assert_type(net.probability({"Alarm": True}), float)
alarm: pgm.Factor = net.factor("Alarm")
assert_type(net.check("Burglary ⊥ Earthquake"), pgm.Verdict)

rows = assert_type(net.sample(500, seed=0), pd.DataFrame)
assert_type(net.predict_proba(rows, "Alarm"), pd.DataFrame)
assert_type(pgm.fit(net, rows, pseudocount=1), pgm.BayesNet)
assert_type(pgm.learn_structure(rows), pgm.DAG)

world = pgm.gallery.umbrella_world()
days = world.sample(50, seed=0)
assert_type(pgm.fit(world, days), pgm.HMM)
assert_type(world.smooth([True, True, False]), pd.DataFrame)
assert_type(world.predict([True], ["Rain"], steps=2), dict[str | int, pd.DataFrame])
assert_type(world.log_likelihood([True, False]), float)
assert_type(world.log_likelihood([days, days]), "pd.Series[float]")
assert_type(world.stream().update(True), "pd.Series[float] | None")
assert_type(world.unroll(2).most_likely().log_probability, float)
general = pgm.DynamicBayesNet([], [pgm.CPT("Coin", 0.5)])
assert_type(general.filter([{"Coin": True}]), dict[str | int, pd.DataFrame])
assert_type(general.filter([{"Coin": True}], "Coin", clamp=True), pd.DataFrame)
assert_type(pgm.gallery.weather().distribution([1, 2]), pd.DataFrame)
assert_type(pgm.gallery.oil_wildcatter().solve().expected_utility, float)

picture = net.draw(show="beliefs", given={"JohnCalls": True}, title="John calls")
print(posterior.round(3).to_dict())
