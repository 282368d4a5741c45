"""Why a patient may have cancer, what to ask next, and which numbers matter. Needs matplotlib."""

import matplotlib.pyplot as plt

from pgm import gallery

net = gallery.asia()
given = {"Smoker": True, "XRay": True, "Asia": True}


def ranked_bars(values, title, label, path):
    figure, axes = plt.subplots(figsize=(7, 1.1 + 0.32 * len(values)), layout="constrained")
    colours = ["#2e6fdb" if value >= 0 else "#c98a04" for value in values]
    bars = axes.barh(values.index, values, color=colours)
    axes.bar_label(bars, fmt="%.3f", padding=3)
    axes.axvline(0, color="#667085", linewidth=0.8)
    axes.invert_yaxis()
    axes.margins(x=0.22)
    axes.set(title=title, xlabel=label)
    axes.tick_params(left=False)
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.savefig(path)
    print("Wrote", path)


impacts = net.explain("Cancer", given)["impact"]
ranked_bars(impacts, "The findings behind P(Cancer)", "change if left out", "explain.png")

bits = net.informative("Cancer", given)
ranked_bars(bits, "What would tell most about Cancer", "bits", "informative.png")

# With two states, an entry's derivative is that of its neighbour with the sign changed.
entries = net.sensitivity({"Cancer": True}, given).query("state == True").head(6)
names = []
for name, row in zip(entries["variable"], entries["row"], strict=True):
    states = zip(net.parents(name), row if isinstance(row, tuple) else [row], strict=True)
    parents = ", ".join(parent if state else f"not {parent}" for parent, state in states)
    names.append(f"P({name} | {parents})")
derivatives = entries["derivative"].set_axis(names)
ranked_bars(derivatives, "The entries behind P(Cancer)", "derivative", "sensitivity.png")
