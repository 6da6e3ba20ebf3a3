"""Draws the plots of docs/recall.md from the latest runs of bench.quality and bench.scale."""

import json
from typing import Any

from bench.datasets import MEASURES
from bench.systems import CACHE
from tests.support.machine import REPOSITORY

_COLOURS = {"Plain BM25": "#b0b7bf", "pmb-ai": "#e69f00", "pmb-lsp": "#0072b2"}


def save_figures(name: str, figures: dict[str, Any]) -> None:
    CACHE.mkdir(parents=True, exist_ok=True)
    (CACHE / f"{name}.json").write_text(json.dumps(figures))


def quality(axes: Any, rates: dict[str, list[float]]) -> None:
    height = 0.8 / len(rates)
    for place, (name, values) in enumerate(rates.items()):
        rows = [row - 0.4 + (place + 0.5) * height for row in range(len(values))]
        axes.bar_label(axes.barh(rows, values, height, label=name, color=_COLOURS[name]), fmt=" %.1f", size=7)
    axes.set_yticks(range(len(MEASURES)), [each.title for each in MEASURES])
    axes.invert_yaxis()
    axes.set(xlim=(0, 105), xlabel="Questions answered, %")
    axes.legend(loc="lower right", frameon=False)


def scale(axes: Any, figures: dict[str, list[float]]) -> None:
    sizes = figures["sizes"]
    axes.loglog(sizes, [size / sizes[0] for size in sizes], ":", color="grey", label="The content")
    for what in ("Disk MiB", "Resident MiB", "One client, median ms", "Eight clients, read, median ms"):
        growth = [value / figures[what][0] for value in figures[what]]
        axes.loglog(sizes, growth, "o-", label=what.removesuffix(" MiB").removesuffix(" ms"))
    axes.set(xlabel="Memories", ylabel=f"Times the figure at {sizes[0]:,}")
    axes.legend(frameon=False)


def main() -> None:
    from matplotlib.figure import Figure

    for draw, size in ((quality, (8, 5)), (scale, (6, 3.6))):
        if not (figures := CACHE / f"{draw.__name__}.json").exists():
            print(f"Run bench.{draw.__name__} to draw its plot.")
            continue
        figure = Figure(size, layout="constrained")
        axes = figure.subplots()
        axes.spines[["top", "right"]].set_visible(False)
        draw(axes, json.loads(figures.read_text()))
        figure.savefig(REPOSITORY / "docs" / f"recall-{draw.__name__}.png", dpi=110)


if __name__ == "__main__":
    main()
