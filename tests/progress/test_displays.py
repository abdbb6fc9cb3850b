import io
import sys
from types import SimpleNamespace

import pytest
from rich.console import Console

from racecourse.metrics.catalogue import METRICS
from racecourse.progress.displays import Log, display_for
from racecourse.progress.lines import status
from racecourse.progress.watcher import Board, Place, Progress

NAME = "[/bold]<b>\x1b[2J\n:cat:"
SHOWN = "[/bold]<b>?[2J?:cat:"


def at(done, fits=100):
    places = (Place(NAME, 0.912, 0), Place("prior", 0.5, 0))
    board = Board("kfold:5", METRICS["accuracy"], None, places, (), (), (done, fits), (1, 1))
    return Progress((done, fits), (0, 0), 43.0, (board,))


@pytest.mark.parametrize(
    ("progress", "said"),
    [
        (Progress((0, 210), (1, 1), 130), "0%, 0 of 210 fits, about 2 min left"),
        (Progress((209, 210), (0, 1)), "99%, 209 of 210 fits"),
        (Progress((210, 210), (0, 1), 3), "99%, 210 of 210 fits, 0 of 1 bound, about 3 s left"),
        (Progress((210, 210), (1, 1), 0), "100%, 210 of 210 fits"),
        (Progress((0, 0), (1, 4)), "25%, 1 of 4 bounds"),
        (
            Progress((40, 40), (1, 1), curve_fits=(2, 5)),
            "99%, 40 of 40 fits, 2 of 5 fits for the learning curve",
        ),
        (Progress((0, 0), (0, 0), curve_fits=(2, 5)), "40%, 2 of 5 fits for the learning curve"),
    ],
)
def test_the_percent_is_that_of_the_count(progress, said):
    assert status(progress) == said


@pytest.mark.parametrize("is_terminal", [True, False])
def test_names_stay_text_in_a_terminal_and_in_a_pipe(is_terminal):
    out = io.StringIO()
    console = Console(file=out, force_terminal=is_terminal, markup=False, emoji=False, _environ={})
    with display_for(console) as display:
        display.advanced(at(40))
    for part in ("40%, 40 of 100 fits, about 45 s left", "Provisional Accuracy", SHOWN, "91.20%"):
        assert part in out.getvalue()
    assert ("\x1b" in out.getvalue()) == is_terminal


def test_a_notebook_gets_one_output_of_plain_text_which_ends_empty(monkeypatch):
    shown = []

    def display(data, raw, display_id):
        assert not shown
        shown.append(data)
        return SimpleNamespace(update=lambda data, raw: shown.append(data))

    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    with display_for(Console(force_jupyter=True)) as cell:
        for done in (10, 10, 20):
            cell.advanced(at(done))
    assert [list(data) for data in shown] == [["text/plain"]] * 3
    assert SHOWN in shown[1]["text/plain"]
    assert shown[2]["text/plain"] == ""


def test_a_log_gets_the_first_standings_each_tenth_and_each_minute_of_news():
    written, clock = [], [0.0]
    log = Log(written.append, lambda: clock[0])
    for now, done in [(1, 1), (2, 2), (3, 10), (4, 11), (70, 11), (200, 11), (201, 100)]:
        clock[0] = now
        log.advanced(at(done))
    assert [text.split(",")[0] for text in written] == ["1%", "10%", "11%", "100%"]
    assert ["Provisional" in text for text in written] == [True, True, True, False]
