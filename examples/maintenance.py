"""When should a machine be inspected or repaired, if its wear can only be guessed at?"""

import pgm

states = ["good", "worn", "broken"]
wear = [[0.85, 0.15, 0], [0, 0.75, 0.25], [0, 0, 1]]
as_new = [[1, 0, 0]] * 3
profits = [[10, 9, -15], [6, 5, -15], [-10, -11, -30]]
plant = pgm.MDP.from_arrays(
    {"run": wear, "inspect": wear, "repair": as_new}, profits, discount=0.95, states=states
)
unseen = {state: {"nothing": 1} for state in states}
report = {
    "good": {"pass": 0.9, "fail": 0.1},
    "worn": {"pass": 0.2, "fail": 0.8},
    "broken": {"fail": 1},
}
machine = pgm.POMDP(plant, {"run": unseen, "inspect": report, "repair": unseen}, initial="good")

best = machine.solve()
print(best)
print(f"Seeing the wear would add {plant.solve().values['good'] - best.lower:.1f}")
best.draw("maintenance.svg")

belief = machine.initial
for action, observation in [("run", "nothing"), ("inspect", "pass"), ("inspect", "fail")]:
    belief = machine.update(belief, action, observation)
    print(f"{action}, {observation}: P(good) = {belief['good']:.2f}, so {best.action(belief)}")

year = machine.solve(horizon=12)
print(year)
print(machine.simulate(year, steps=12, seed=1).drop(columns="terminated"))
