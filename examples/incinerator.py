"""What does a waste incinerator emit? The figures are those published by Lauritzen (1992)."""

from math import isclose

from pgm.gallery import incinerator

plant = incinerator()
names = ["Efficiency", "Dust", "MetalsIn", "MetalsOut"]


def check(moments, means, stds):
    for name, mean, std in zip(names, means, stds, strict=True):
        assert isclose(moments.loc[name, "mean"], mean, abs_tol=0.006)
        assert isclose(moments.loc[name, "std"], std, abs_tol=0.001)


check(plant.marginals().numeric, [-3.25, 3.04, -0.214, 2.83], [0.709, 0.770, 0.459, 0.860])

# Industrial waste is burning. The CO2 and the light through the smoke are easy to measure.
seen = {"Waste": "industrial", "CO2": -0.9, "Light": 1.1}
beliefs = plant.marginals(seen)
print(beliefs)
check(beliefs.numeric, [-3.90, 3.61, 0.5, 4.11], [0.076, 0.326, 0.1, 0.344])
assert isclose(beliefs["Burning"]["stable"], 0.0122, abs_tol=1e-4)
assert isclose(beliefs["Filter"]["intact"], 0.9995, abs_tol=1e-4)

# The emission is a mixture. Its far tail is the broken filter, which one normal curve would miss.
metals = plant.query("MetalsOut", seen)
print(metals.mixture)
print(f"P(metals over 6) = {1 - metals.cdf(6):.5f}")
assert isclose(1 - metals.cdf(6), beliefs["Filter"]["defect"], rel_tol=0.01)
