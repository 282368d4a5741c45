"""Textbook Bayes nets."""

import numpy as np

from pgm.networks.bayes_net import BayesNet
from pgm.nodes.cpt import CPT
from pgm.nodes.gaussian import Gaussian

T, F = True, False


def burglary() -> BayesNet:
    """Return Pearl's alarm network, with the numbers of Russell and Norvig."""
    alarm = {(T, T): 0.95, (T, F): 0.94, (F, T): 0.29, (F, F): 0.001}
    return BayesNet(
        [
            CPT("Burglary", 0.001),
            CPT("Earthquake", 0.002),
            CPT("Alarm", alarm, parents=["Burglary", "Earthquake"]),
            CPT("JohnCalls", {T: 0.90, F: 0.05}, parents="Alarm"),
            CPT("MaryCalls", {T: 0.70, F: 0.01}, parents="Alarm"),
        ]
    )


def sprinkler() -> BayesNet:
    """Return the network of two ways for grass to get wet, from Russell and Norvig."""
    wet = {(T, T): 0.99, (T, F): 0.9, (F, T): 0.9, (F, F): 0.0}
    return BayesNet(
        [
            CPT("Cloudy", 0.5),
            CPT("Sprinkler", {T: 0.1, F: 0.5}, parents="Cloudy"),
            CPT("Rain", {T: 0.8, F: 0.2}, parents="Cloudy"),
            CPT("WetGrass", wet, parents=["Sprinkler", "Rain"]),
        ]
    )


def asia() -> BayesNet:
    """Return the chest clinic of Lauritzen and Spiegelhalter (1988)."""
    dyspnoea = {(T, T): 0.9, (T, F): 0.8, (F, T): 0.7, (F, F): 0.1}
    return BayesNet(
        [
            CPT("Asia", 0.01),
            CPT("Smoker", 0.5),
            CPT("Tuberculosis", {T: 0.05, F: 0.01}, parents="Asia"),
            CPT("Cancer", {T: 0.1, F: 0.01}, parents="Smoker"),
            CPT("Bronchitis", {T: 0.6, F: 0.3}, parents="Smoker"),
            CPT.deterministic("Either", max, parents=["Tuberculosis", "Cancer"]),
            CPT("XRay", {T: 0.98, F: 0.05}, parents="Either"),
            CPT("Dyspnoea", dyspnoea, parents=["Bronchitis", "Either"]),
        ]
    )


def incinerator() -> BayesNet:
    """Return the waste incinerator of Lauritzen (1992), whose measurements are logarithms."""
    efficiency = {
        ("industrial", "intact"): -3.9,
        ("industrial", "defect"): -0.4,
        ("household", "intact"): -3.2,
        ("household", "defect"): -0.5,
    }
    dust = {
        ("stable", "industrial"): 6.5,
        ("stable", "household"): 6.0,
        ("unstable", "industrial"): 7.5,
        ("unstable", "household"): 7.0,
    }
    return BayesNet(
        [
            CPT("Burning", {"stable": 0.85, "unstable": 0.15}),
            CPT("Filter", {"intact": 0.95, "defect": 0.05}),
            CPT("Waste", {"industrial": 2 / 7, "household": 5 / 7}),
            Gaussian("CO2", [-2, -1], np.sqrt([0.1, 0.3]), "Burning"),
            Gaussian("Efficiency", efficiency, np.sqrt([[2e-5, 1e-4]] * 2), ["Waste", "Filter"]),
            Gaussian(
                "Dust",
                dust,
                np.sqrt([[0.03, 0.04], [0.1, 0.1]]),
                ["Burning", "Waste"],
                coefficients={"Efficiency": 1},
            ),
            Gaussian("Light", 3, 0.5, coefficients={"Dust": -0.5}),
            Gaussian("MetalsIn", [0.5, -0.5], np.sqrt([0.01, 0.005]), "Waste"),
            Gaussian("MetalsOut", 0, 0.002**0.5, coefficients={"Dust": 1, "MetalsIn": 1}),
        ]
    )
