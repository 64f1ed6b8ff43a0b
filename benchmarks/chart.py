"""Redraws docs/speed.svg from the first table of docs/benchmarks.md."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

DOCS = Path(__file__).parents[1] / "docs"

lines = (DOCS / "benchmarks.md").read_text().splitlines()
cells = [line.replace("*", "").split("|") for line in lines if line.startswith("|")]
rows = [row for row in cells if len(row) == len(cells[0])][2:]
plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "speed"})
figure, axes = plt.subplots(figsize=(8, 3), layout="constrained")
for offset, column, label in ((-0.2, 4, "C order"), (0.2, 5, "Fortran order")):
    axes.bar_label(
        axes.bar(
            np.arange(len(rows)) + offset, [float(row[column]) for row in rows], 0.4, label=label
        ),
        fontsize=8,
    )
axes.axhline(1, color="grey", linewidth=0.8)
axes.set_xticks(range(len(rows)), [row[1].strip().replace(" ×", "\n×") for row in rows], fontsize=9)
axes.set_ylabel("Times faster than NumPy")
axes.spines[["top", "right"]].set_visible(False)
axes.legend(frameon=False)
figure.savefig(DOCS / "speed.svg", metadata={"Date": None, "Creator": None})
