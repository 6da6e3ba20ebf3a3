"""Charts as SVG, which pygal draws and the page's own stylesheet colours. No memory's text enters them."""

import math
from collections.abc import Sequence
from datetime import date
from itertools import count
from typing import Any
from xml.etree import ElementTree

import pygal
from markupsafe import Markup
from pygal.style import Style

from pmb_lsp.contract.insight import Day, Latency

_WIDTH = 960
_CHARTED_REQUESTS = 8
_PLAIN = {
    "width": _WIDTH,
    "css": [],
    "js": [],
    "show_legend": False,
    "margin": 8,
    "margin_right": 24,
    "style": Style(label_font_size=12, major_label_font_size=12),
    "truncate_label": -1,
}


def activity(days: Sequence[Day]) -> Markup | None:
    highest = max(sum(day["counts"].values()) for day in days)
    if not highest:
        return None
    dates = [f"{(each := date.fromisoformat(day['date'])).day} {each:%b}" for day in days]
    chart = pygal.StackedBar(
        **_PLAIN,
        height=190,
        x_labels=dates,
        x_labels_major=dates[::-7],
        show_minor_x_labels=False,
        y_labels=_ticks(highest),
        value_formatter="{:,.0f}".format,
    )
    for shelf in days[0]["counts"]:
        counts = [day["counts"][shelf] for day in days]
        chart.add(shelf, [_bar(n, f"{on}, {shelf}: {n:,}") for on, n in zip(dates, counts, strict=True)])
    return _inline(chart, "Memories written on each of the last 30 days")


def latency(latencies: Sequence[Latency]) -> Markup | None:
    """Of the requests that are made most."""
    if not (charted := latencies[:_CHARTED_REQUESTS][::-1]):
        return None
    chart = pygal.HorizontalStackedBar(
        **_PLAIN,
        height=40 + 26 * len(charted),
        x_labels=[each["name"] for each in charted],
        y_labels=_ticks(math.ceil(max(each["p95_ms"] for each in charted))),
        value_formatter="{:,.0f} ms".format,
    )
    chart.add("median", [_bar(each["median_ms"], f"Median: {each['median_ms']:.1f} ms") for each in charted])
    tails = [_bar(e["p95_ms"] - e["median_ms"], f"95th percentile: {e['p95_ms']:.1f} ms") for e in charted]
    chart.add("95th percentile", tails)
    return _inline(chart, "The median and 95th percentile of the most frequent requests")


def _bar(value: float, tooltip: str) -> dict[str, Any] | None:
    return {"value": value, "tooltip": tooltip} if value else None


def _ticks(highest: int) -> list[int]:
    """Round numbers that reach the highest value in at most four steps."""
    steps = (n * int(10**power) for power in count() for n in (1, 2, 5))
    step = next(step for step in steps if 4 * step >= highest)
    return [*range(0, highest + step, step)]


def _inline(chart: Any, description: str) -> Markup:
    # Its own script and styles would break the Content-Security-Policy.
    drawn = chart.render_tree().find("g")
    for element in drawn.iter():
        element.attrib.pop("style", None)
    svg = ElementTree.Element("svg", {"class": "chart", "role": "img", "aria-label": description})
    svg.set("viewBox", f"0 0 {_WIDTH} {chart.config.height}")
    svg.append(drawn)
    return Markup(ElementTree.tostring(svg, encoding="unicode"))
