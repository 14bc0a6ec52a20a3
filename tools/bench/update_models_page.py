"""Writes the comparison of the update models as a page, as tables, as a picture and as an archive of records."""

from __future__ import annotations

import io
import itertools
import os
import re
import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import update_models_table as tables
from ansible_collections.edgelab.testbed.plugins.plugin_utils._records.store import write_text
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.page import canvas, charts
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.page.blocks import Block, Charts, Items, Section
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.page.layout import fill_template
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.sweeps import SweepResult
from ansible_collections.edgelab.testbed.plugins.plugin_utils._stats import wilson_interval
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from update_models_costs import COSTS_FILE
from update_models_results import CLEAN, FATAL, PARTS, REPAIR, Form, seconds_with, unknown_seconds

#: In the order of drawing, so that nothing hides a fatal moment.
_KINDS = {
    "Comes back by itself": (CLEAN, "#b8dcc9"),
    "Needs a repair": (REPAIR, "#f0c674"),
    "Fatal: needs a visit": (FATAL, "#b3261e"),
}
_UNKNOWN_COLOUR = "#c9c9c9"
#: Each update has the width 1, since its length varies with the machine's load. These are on the same scale.
_SETTLE_WIDTH, _LEAST_FATAL_WIDTH = 0.2, 0.003
_LIMITS = (
    "The devices are virtual. The firmware is a model of a Pi's, and no SD card's controller is modelled.",
    "Fatal means lost, broken or data_lost. A repair means needs_repair or silent_damage.",
    "The panic comes at the reboot after an update with no cut. Yes means that the device returned on its old kernel "
    "with no help. Otherwise the plug cut its power once, and No means that even this did not bring it back.",
    "The cuts, the sweep and the written bytes end 45 s after the update, and so before its reboot. "
    "Only the A/B sweep goes on through that reboot, to its commit.",
    "Download is the update's files, compressed with zstd. Disk needed is the files on all partitions just after the "
    "update, without the lab's own.",
    "The lab's Debian packages are not compressed, which adds to the bytes and the disk of a form that stores them.",
    "docs/how-to/update-models.md defines each column. Each part's folder has its own report.html.",
)


def position(sweep: SweepResult, seconds: float) -> float:
    update, logged = sweep.head["update_seconds"], sweep.head["logged_seconds"]
    return seconds / update if seconds <= update else 1 + _SETTLE_WIDTH * (seconds - update) / (logged - update)


def _draw_sweep(axes: Axes, row: int, sweep: SweepResult) -> None:
    band = (row - 0.35, 0.7)
    axes.broken_barh([(0, 1 + _SETTLE_WIDTH)], band, facecolors=_UNKNOWN_COLOUR, antialiased=False)
    for outcomes, colour in _KINDS.values():
        least, spans = _LEAST_FATAL_WIDTH if outcomes == FATAL else 0, []
        for state in sweep.states:
            if state["lasts"] and state["outcome"] in outcomes:
                start, end = (position(sweep, state["seconds"] + after) for after in (0, state["lasts"]))
                spans.append((start, max(end - start, least)))
        axes.broken_barh(spans, band, facecolors=colour, antialiased=False)


def draw_sweeps(axes: Axes, forms: Sequence[Form], legend_columns: int) -> None:
    names, colours = [], {name: colour for name, (_, colour) in _KINDS.items()}
    for row, form in enumerate(forms):
        if not (sweep := form.sweep_in("sweep")):
            axes.text(0.01, row, tables.NOT_MEASURED, va="center", color="#4a545e")
            names.append(form.label)
            continue
        _draw_sweep(axes, row, sweep)
        fatal = tables.in_seconds(seconds_with(sweep, FATAL))
        names.append(f"{form.label}\nfatal for {'at least ' if unknown_seconds(sweep) else ''}{fatal}")
        if unknown_seconds(sweep):
            colours["Unknown"] = _UNKNOWN_COLOUR
    axes.set_yticks(range(len(names)), names)
    axes.set_xticks([0, 0.5, 1, 1 + _SETTLE_WIDTH], ["Start", "50%", "End", "After"])
    axes.axvline(1, color="white", linewidth=1.5)
    axes.set(xlim=(0, 1 + _SETTLE_WIDTH), ylim=(len(names) - 0.5, -0.5))
    axes.set_xlabel("The moment of a cut in a virtual device's update")
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    patches = [Patch(color=colour, label=name) for name, colour in colours.items()]
    axes.figure.legend(handles=patches, loc="outside upper center", ncols=legend_columns, frameon=False)


def _write_picture(forms: Sequence[Form], file: Path) -> None:
    picture = io.BytesIO()
    with canvas.styled_figure(8.5, 1.1 + 0.5 * len(forms)) as figure:
        draw_sweeps(figure.add_subplot(), forms, legend_columns=4)
        figure.savefig(picture, format="png", dpi=110, metadata={"Software": None})
    _replace(file, picture.getvalue())


def _pack_records(forms: Sequence[Form], folder: Path) -> None:
    """Packs what the page needs of each finished part, without this machine's paths."""
    own_paths = re.compile(rf"{re.escape(str(folder))}/|[\w/.-]*/edgelab-lab-\w+/".encode())
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:xz") as archive:
        for form, part in itertools.product(forms, PARTS):
            patterns = ["records.jsonl", COSTS_FILE, *["logs/*/control/console.log"] * (part == "panic")]
            for file in (it for name in patterns if form.is_done(part) for it in form.folder(part).glob(name)):
                content = own_paths.sub(b"", file.read_bytes())
                entry = tarfile.TarInfo(str(file.relative_to(folder)))
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    _replace(folder / "update-models.tar.xz", packed.getvalue())


def _replace(file: Path, content: bytes) -> None:
    """Another invocation may be writing the file too."""
    partial = file.with_name(f".{file.name}.{os.getpid()}")
    partial.write_bytes(content)
    partial.replace(file)


def _charts(forms: Sequence[Form]) -> Iterator[Block]:
    title = "What a cut does at each moment. A short fatal window is drawn wider, so that it shows."
    drawn = [(title, canvas.chart(title, 1.3 + 0.45 * len(forms), lambda axes: draw_sweeps(axes, forms, 2)))]
    counts = {form.label: (cuts.clean, len(cuts.counted)) for form in forms if (cuts := form.cuts())}
    if counts:
        title = "The clean rate of the cuts, with its 95% interval."
        drawn.append((title, charts.rates(title, {name: (*it, wilson_interval(*it)) for name, it in counts.items()})))
    yield Charts(drawn)


def write_outputs(forms: Sequence[Form], folder: Path) -> str:
    """Returns the Markdown."""
    safety, cost = tables.safety(forms), tables.cost(forms)
    details = [table for table in (tables.cuts_by_phase(forms), tables.sweep_coverage(forms)) if table.rows]
    markdown = "\n".join(map(tables.to_markdown, [safety, cost, *details]))
    write_text(folder / "update-models.md", markdown)
    _write_picture(forms, folder / "fatal.png")
    _pack_records(forms, folder)
    missing = {part: [form.label for form in forms if not form.is_done(part)] for part in PARTS}
    headline = "One Debian gets one update of libc, systemd and the kernel, in each of these forms."
    summary = {
        "overview": {"headline": headline, "tested": [], "happened": [], "next": []},
        "caveats": [
            f"The part {part} is not done for: {', '.join(labels)}." for part, labels in missing.items() if labels
        ],
    }
    sections = [
        Section("safety", "Power cuts and a bad kernel", [safety, *_charts(forms)]),
        Section("cost", "What an update costs", [cost]),
        Section("details", "Details and limits", [*details, Items(_LIMITS)]),
    ]
    write_text(folder / "update-models.html", fill_template(summary, sections, "The update models compared"))
    return markdown
