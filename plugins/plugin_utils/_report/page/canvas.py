"""What all charts share: their size, their marks, and their way into the page."""

from __future__ import annotations

import io
import itertools
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from ..._text import printable

#: As wide as a phone, so that its text stays legible on one.
_INCHES = 5.2
# Okabe and Ito's colours, each with a shape and a dash of its own.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#B07A00", "#3A9AD0", "#000000", "#767676")
_DASHES = ("-", "--", ":", "-.")
MOST_SERIES = len(_COLOURS)
BLUE = _COLOURS[0]
#: Keeps the ids in one chart apart from those in the next.
_NUMBERS = itertools.count()
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#dddddd",
}


def series(index: int) -> dict[str, Any]:
    """After eight series the colours repeat, with other shapes and dashes."""
    shape = index + index // MOST_SERIES
    return {"color": _COLOURS[index % MOST_SERIES], "marker": "os^DvPX*"[shape % 8], "linestyle": _DASHES[shape % 4]}


def short(name: str, most: int = 24) -> str:
    """Names often differ only at their ends."""
    name = printable(name)
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-most // 2 :]}"


def rows(axes: Axes, names: Sequence[str], longest: int = 24) -> None:
    axes.set_yticks(range(len(names)), [short(name, longest) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def legend(axes: Axes, names: Iterable[str]) -> None:
    """Draws the legend of the axes' first lines. Matplotlib would drop a name that starts with an underscore."""
    shown = [f" {short(name)}" for name in names]
    axes.figure.legend(axes.lines[: len(shown)], shown, loc="outside lower center", ncols=2, frameon=False)


@contextmanager
def styled_figure(width: float, height: float) -> Iterator[Figure]:
    """The size is in inches. The style holds only within the block, so save the figure there."""
    # Nothing in a user's matplotlibrc may reach the page.
    with matplotlib.rc_context(), warnings.catch_warnings(action="ignore", category=UserWarning):
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        yield Figure(figsize=(width, height), layout="constrained")


def chart(title: str, inches: float, draw: Callable[[Axes], None]) -> Markup:
    text = io.StringIO()
    with styled_figure(_INCHES, inches) as figure:
        matplotlib.rcParams["svg.hashsalt"] = ascii([title, next(_NUMBERS)])
        draw(figure.add_subplot())
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        # savefig would draw the figure twice.
        FigureCanvasSVG(figure).print_svg(text, metadata=metadata)  # type: ignore[no-untyped-call]
    box, body = re.split(r'<svg [^>]*viewBox="([^"]*)"[^>]*>', text.getvalue(), maxsplit=1)[1:]
    body = re.sub(r'(?<=<g) id="[^"]*"|<style.*?</style>|(?<=\n) +', "", body)
    return Markup('<svg role="img" aria-label="{}" viewBox="{}">').format(title, box) + Markup(body)
