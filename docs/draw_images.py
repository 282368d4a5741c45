"""Redraw docs/images from the code in the manual and from examples/plot_*.py."""

import contextlib
import re
import runpy
from pathlib import Path

import pgm

DOCS = Path(__file__).resolve().parent

with contextlib.chdir(DOCS / "images"):
    for name in "diagrams.md", "tutorial.md":
        page = (DOCS / name).read_text(encoding="utf-8")
        exec("\n".join(re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)), {})
    Path("lawn.json").unlink()
    pgm.gallery.tiger().solve().draw("tiger.svg")
    pgm.gallery.incinerator().draw("incinerator.svg", show="beliefs", given={"Light": 0.2})
    patients = pgm.gallery.asia().sample(300, seed=0)
    pgm.learn_structure(patients).draw("strength.svg", strength=pgm.arc_strength(patients))
    for example in sorted(DOCS.parent.glob("examples/plot_*.py")):
        runpy.run_path(str(example))
