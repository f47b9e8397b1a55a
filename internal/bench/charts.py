"""Draw the last `make bench` as SVG: charts.py DIR OUT reads DIR/results and writes OUT/read.svg and OUT/lists.svg."""

import argparse
import json
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

BLUE, GREY, ORANGE = "#1f5fbf", "#8c939d", "#d9730d"
Rows = list[dict[str, Any]]


def read_chart(rows: Rows) -> Figure:
    figure = Figure(figsize=(7, 1.1 + 0.3 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for shift, key, colour, label in [
        (-0.21, "default_ratio", BLUE, "no options"),
        (0.21, "tuned_ratio", GREY, "tuned"),
    ]:
        bars = axes.barh([i + shift for i in range(len(rows))], [row[key] for row in rows], 0.42, color=colour, label=label)
        axes.bar_label(bars, fmt="%.1f", padding=2, fontsize=7)
    axes.axvline(1, color="black", linewidth=0.8, linestyle=":")
    axes.set_xscale("log")
    axes.set_xticks([1, 2, 4, 8, 16], ["1", "2", "4", "8", "16"])
    axes.minorticks_off()
    axes.set_yticks(range(len(rows)), [row["workload"] for row in rows])
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.set_xlabel("the fastest peer's time ÷ Chevron's (pyarrow, Polars, DuckDB, arrow-go)")
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def lists_chart(rows: Rows) -> Figure:
    figure = Figure(figsize=(7, 3), layout="constrained")
    axes = figure.subplots()
    widths = [row["width"] for row in rows]
    for key, colour, label in [("lists", BLUE, "lists"), ("unproved", ORANGE, "lists, fast path off")]:
        axes.plot(widths, [row[key] / row["flat"] for row in rows], ".-", color=colour, label=label)
    axes.axhline(1, color=GREY, linewidth=0.8, label="flat column")
    axes.set_xscale("log", base=2)
    ticks = [1, 2, 4, 8, 16, 64, 256, 1536]
    axes.set_xticks(ticks, map(str, ticks))
    axes.set_ylim(bottom=0)
    axes.set_xlabel("values in each list")
    axes.set_ylabel("time ÷ flat column's time")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    matplotlib.rcParams.update({
        "svg.fonttype": "none", "svg.hashsalt": "chevron", "font.size": 9, "font.sans-serif": ["DejaVu Sans"],
        "axes.spines.top": False, "axes.spines.right": False,
    })
    for name, draw in {"read": read_chart, "lists": lists_chart}.items():
        rows = json.loads((args.dir / "results" / f"{name}.json").read_text())
        draw(rows).savefig(args.out / f"{name}.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
