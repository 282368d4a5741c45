"""From a messy spreadsheet of loans to a prediction that is explained, with its doubt."""

import tempfile
from pathlib import Path

import numpy as np

import pgm
from pgm import CPT, Gaussian

# The bank's records are simulated, so that the answers can be checked against the truth.
RISKS = {("salaried", False): 0.04, ("salaried", True): 0.3}
RISKS |= {("freelance", False): 0.2, ("freelance", True): 0.65}
truth = pgm.BayesNet(
    [
        CPT("Job", {"salaried": 0.7, "freelance": 0.3}),
        CPT("Branch", {"north": 0.5, "south": 0.5}),
        CPT("Arrears", 0.2),
        CPT("Default", RISKS, parents=["Job", "Arrears"]),
        Gaussian("Debt", {True: 55, False: 35}, std=12, parents="Default"),
    ]
)


def export(path: Path, loans: int, seed: int) -> Path:
    """Write loans as a spreadsheet does: a title, semicolons, decimal commas and marked holes."""
    rows = truth.sample(loans, seed=seed).round(1)
    rows = rows.mask(np.random.default_rng(seed).random(rows.shape) < 0.15)
    table = rows.to_csv(sep=";", decimal=",", na_rep="?", index=False)
    path.write_text(f"Loans that have closed\n\n{table}", encoding="utf-8-sig")
    return path


with tempfile.TemporaryDirectory() as temporary:
    folder = Path(temporary)
    loans = pgm.read_data(export(folder / "loans.csv", 1500, seed=0), missing="?")
    later = pgm.read_data(export(folder / "later.csv", 1500, seed=1), missing="?")
    print(f"{len(loans.dropna())} of {len(loans)} rows are complete, and all of them are used.")

    # Find the graph, and see which of its arcs would survive another sample.
    loans, later = (pgm.discretize(rows, bins={"Debt": [30, 45, 60]}) for rows in (loans, later))
    backwards = "Default -> {Job, Branch, Arrears}"  # These were known when the loan was made.
    graph = pgm.learn_structure(loans, forbidden=backwards)
    strength = pgm.arc_strength(loans, samples=10, forbidden=backwards)
    graph.draw(folder / "loans.svg", strength=strength)
    print(strength.loc[graph.edges])
    assert graph.equivalent(truth.dag)

    # A simpler model is easier to defend, if the data allows it. Here it does not.
    naive = "Default -> {Job, Branch, Arrears, Debt}"
    ranking = pgm.compare({"learned": graph, "naive Bayes": naive}, loans)
    print(ranking.round(1))
    assert ranking.index[0] == "learned"

    # The saved model keeps its counts, so next quarter's loans can be added without the old ones.
    pgm.save(pgm.fit(graph, loans, pseudocount=1), folder / "model.json")
    model = pgm.load(folder / "model.json")

applicant = {"Job": "freelance", "Branch": "north", "Debt": 52.5}
before = model.interval("Default", applicant).loc["True"]
model = pgm.update(model, later)
risk = model.interval("Default", applicant).loc["True"]
print("The risk of default is {probability:.0%}, from {low:.0%} to {high:.0%}.".format(**risk))
assert risk["high"] - risk["low"] < before["high"] - before["low"]
assert risk["low"] < truth.query("Default", applicant)[True] < risk["high"]

reasons = model.explain("Default", applicant)
print(reasons.round(3))
assert reasons.loc["Branch", "impact"] < 1e-12

question = model.informative("Default", applicant).index[0]
print(f"The most useful thing to ask about next is {question}.")
assert question == "Arrears"
