"""Replaying a cut point, on a clock that the test moves."""

import io

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._device.ssh import Line
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial import cut
from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.progress import progress_for

CONTROL = [
    (0, "phase refresh"),
    (10, "pmstatus:libc6:1.0:Unpacking libc6"),
    (40, "pmstatus:bash:2.0:Unpacking bash"),
    (100, "done"),
]


class Playback:
    """Both the stream and the clock."""

    def __init__(self, lines, status):
        self.now, self._lines, self._status = 0.0, list(lines), status

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds

    @property
    def has_ended(self):
        return not self._lines

    def status(self):
        return self._status

    def next_line(self, deadline):
        if self._lines and self._lines[0][0] <= deadline:
            self.now, text = self._lines.pop(0)
            return Line(self.now, text, False)
        if self._lines:
            self.now = max(self.now, deadline)
        return None


@pytest.fixture
def replay(monkeypatch):
    def start(lines, status=0, is_replacement=False):
        playback = Playback(lines, status)
        monkeypatch.setattr(cut, "time", playback)
        return playback, cut.RunningUpdate(playback, progress_for("apt"), io.StringIO(), 1000, is_replacement)

    def replay(lines, fraction, status=0, control=CONTROL, is_replacement=False):
        timeline, warmed = start(control)[1].finish(), []
        clock, update = start(lines, status, is_replacement)
        due = update.wait_for(timeline, fraction, lambda: warmed.append(clock.now))
        assert clock.now == due
        return due, update.cut_position(timeline, due), warmed

    return replay


def test_a_cut_lands_inside_a_package(replay):
    assert replay(CONTROL, 0.25) == (25, (0.25, "install", "libc6"), [22.5])


def test_a_cut_follows_a_slower_run(replay):
    due, position, _ = replay([(2 * seconds, text) for seconds, text in CONTROL], 0.5)
    assert (due, position) == (80 + 10, (0.5, "install", "bash"))


def test_a_cut_in_a_faster_run_counts_where_it_landed(replay):
    due, position, _ = replay([(0, "phase refresh"), CONTROL[1], (20, CONTROL[2][1]), (100, "done")], 0.25)
    assert (due, position) == (25, (0.45, "install", "bash"))


def test_a_replacement_hits_a_late_cut_that_a_quicker_run_has_missed(replay):
    control = [*CONTROL[:2], (60, CONTROL[2][1]), CONTROL[3]]
    quicker = [(seconds / 2, text) for seconds, text in control]
    with pytest.raises(cut.NoCutError, match="ended before"):
        replay(quicker, 0.98, control=control)
    assert replay(quicker, 0.98, control=control, is_replacement=True)[:2] == (49, (0.98, "install", "bash"))


def test_a_cut_whose_event_never_comes_follows_the_next(replay):
    assert replay([CONTROL[0], *CONTROL[2:]], 0.25)[0] == 40


def test_settle_is_counted_from_the_success(replay):
    due, position, _ = replay([*CONTROL[:3], (70, "done")], 1.25)
    assert (due, position) == (95, (1.25, "settle", None))


def test_an_update_that_ends_first_is_not_cut(replay):
    with pytest.raises(cut.NoCutError, match="ended before"):
        replay([*CONTROL[:3], (45, "done")], 0.9)


def test_an_update_that_fails_is_not_cut_even_in_settle(replay):
    with pytest.raises(cut.NoCutError, match="E: No space"):
        replay([*CONTROL[:2], (11, "E: No space")], 1.2, status=100)


def test_an_updater_that_reports_nothing_is_cut_by_the_clock(monkeypatch):
    def start():
        playback = Playback([(30, "working"), (100, "done")], 0)
        monkeypatch.setattr(cut, "time", playback)
        return cut.RunningUpdate(playback, progress_for("/own/updater.sh"), io.StringIO(), 1000)

    timeline = start().finish()
    assert timeline.duration == 100
    update = start()
    assert update.wait_for(timeline, 0.45, lambda: None) == 45
    assert update.cut_position(timeline, 45) == (0.45, "refresh", None)
