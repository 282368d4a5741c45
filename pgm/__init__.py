"""Probabilistic graphical models: define them, query them, check their claims and draw them."""

from pgm import gallery
from pgm import pickles as _pickles
from pgm.data.discretizing import discretize
from pgm.data.evidence import Likelihood
from pgm.data.factor import Factor
from pgm.errors import (
    ConvergenceError,
    ConvergenceWarning,
    EvidenceError,
    FormatError,
    ImpossibleEvidenceError,
    ModelError,
    NotIdentifiedError,
    PGMError,
    TooLargeError,
)
from pgm.formats import released_pickles as _released_pickles
from pgm.formats.data import read_data
from pgm.formats.models import load, save
from pgm.formats.uai import read_evidence
from pgm.graph.dag import DAG
from pgm.graph.verdict import Verdict
from pgm.learning.comparison import compare
from pgm.learning.effects import effect
from pgm.learning.fitting import fit
from pgm.learning.structure.checking import check_data
from pgm.learning.structure.learn import learn_structure
from pgm.learning.structure.scores import score
from pgm.learning.structure.strength import arc_strength
from pgm.learning.updating import update
from pgm.memory import memory_limit, set_memory_limit
from pgm.networks.bayes_net import BayesNet
from pgm.networks.decision_network import DecisionNetwork
from pgm.networks.density import Density
from pgm.networks.dynamic import DynamicBayesNet
from pgm.networks.markov_network import MarkovNetwork
from pgm.networks.normal_mixture import NormalMixture
from pgm.nodes.counts import Bernoulli, Multinomial, Poisson
from pgm.nodes.cpt import CPT
from pgm.nodes.decision import Decision, Utility
from pgm.nodes.gaussian import Gaussian
from pgm.templates.end import END
from pgm.templates.hmm import HMM
from pgm.templates.markov_chain import MarkovChain
from pgm.templates.mdp import MDP
from pgm.templates.naive_bayes import NaiveBayes
from pgm.templates.pagerank import pagerank
from pgm.templates.pomdp import POMDP
from pgm.templates.state_space import StateSpace

__version__ = "0.2.0"
__all__ = [
    "CPT",
    "DAG",
    "END",
    "HMM",
    "MDP",
    "POMDP",
    "BayesNet",
    "Bernoulli",
    "ConvergenceError",
    "ConvergenceWarning",
    "Decision",
    "DecisionNetwork",
    "Density",
    "DynamicBayesNet",
    "EvidenceError",
    "Factor",
    "FormatError",
    "Gaussian",
    "ImpossibleEvidenceError",
    "Likelihood",
    "MarkovChain",
    "MarkovNetwork",
    "ModelError",
    "Multinomial",
    "NaiveBayes",
    "NormalMixture",
    "NotIdentifiedError",
    "PGMError",
    "Poisson",
    "StateSpace",
    "TooLargeError",
    "Utility",
    "Verdict",
    "arc_strength",
    "check_data",
    "compare",
    "discretize",
    "effect",
    "fit",
    "gallery",
    "learn_structure",
    "load",
    "memory_limit",
    "pagerank",
    "read_data",
    "read_evidence",
    "save",
    "score",
    "set_memory_limit",
    "update",
]

_pickles.register(globals()[name] for name in __all__)
_released_pickles.install()
