"""Progress and provisional standings as plain text, the same wherever they show."""

import math

from racecourse.progress.watcher import Board, Place, Progress
from racecourse.support.plurals import count
from racecourse.support.wording import FAILED, NOTHING, listed, number, rough_duration, significant

#: More than these would not fit on a screen. The report has them all.
_BOARDS_SHOWN, _PLACES_SHOWN, _NAME_WIDTH = 3, 12, 40


def status(progress: Progress) -> str:
    """Such as "40%, 42 of 105 fits, about 25 s left"."""
    (fits_done, fits), (bounds_done, bounds) = progress.fits, progress.bounds
    parts = [f"{progress.percent}%"]
    if fits:
        parts.append(f"{fits_done:,} of {count(fits, 'fit')}")
    curve_done, curve_fits = progress.curve_fits
    if not (fits or curve_fits) or (fits_done == fits and bounds_done < bounds):
        parts.append(f"{bounds_done:,} of {count(bounds, 'bound')}")
    if curve_done < curve_fits or (curve_fits and not fits):
        parts.append(f"{curve_done:,} of {count(curve_fits, 'fit')} for the learning curve")
    if progress.seconds_left is not None and not progress.is_finished:
        parts.append(f"about {rough_duration(progress.seconds_left)} left")
    return ", ".join(parts)


def as_tables(boards: tuple[Board, ...]) -> list[str]:
    """Each board as a caption over a line for each strategy."""
    lines = []
    for board in boards[:_BOARDS_SHOWN]:
        places = board.places[:_PLACES_SHOWN]
        rows = [(_name(p.strategy), _value(board, p), _failures(p)) for p in places]
        names, values = (max(len(row[at]) for row in rows) for at in (0, 1))
        lines += ["", f"{_caption(board)}:"]
        lines += [f"  {a:<{names}}  {b:>{values}}  {c}".rstrip() for a, b, c in rows]
        lines += [f"  {note}" for note in _notes(board)]
    return lines + _more_splits(boards)


def as_sentences(boards: tuple[Board, ...]) -> list[str]:
    """Each board on one line, for a log."""
    lines = []
    for board in boards[:_BOARDS_SHOWN]:
        places = ", ".join(
            f"{_name(place.strategy)} {_value(board, place)} {_failures(place)}".rstrip()
            for place in board.places[:_PLACES_SHOWN]
        )
        lines.append(" ".join([f"{_caption(board)}: {places}.", *_notes(board)]))
    return lines + _more_splits(boards)


def _caption(board: Board) -> str:
    (trials_done, trials), (datasets_done, datasets) = board.trials, board.datasets
    measure, over = board.metric.heading, f"the same {trials_done:,} of {count(trials, 'trial')}"
    if datasets > 1:
        measure = f"mean rank by {measure}"
        over += f" in {datasets_done:,} of {datasets:,} datasets"
    rows = "the fitted rows" if board.split == "full" else _printable(board.split)
    return f"Provisional {measure} on {rows}, over {over}, best first"


def _notes(board: Board) -> list[str]:
    notes = []
    if hidden := len(board.places[_PLACES_SHOWN:]):
        notes.append(f"And {hidden:,} more.")
    if board.waiting:
        notes.append(f"Still to come: {listed(map(_name, board.waiting))}.")
    if board.skipping:
        notes.append(f"Not on every dataset: {listed(map(_name, board.skipping))}.")
    if board.in_place_of:
        notes.append(f"The verdict goes by {_name(board.in_place_of)}, worked out at the end.")
    return notes


def _more_splits(boards: tuple[Board, ...]) -> list[str]:
    hidden = len(boards[_BOARDS_SHOWN:])
    return [f"And {count(hidden, 'more split')}."] if hidden else []


def _value(board: Board, place: Place) -> str:
    if not math.isfinite(place.value):
        return NOTHING
    if board.datasets[1] > 1:
        return number(place.value, 2)
    if board.metric.unit == "percent":
        return f"{significant(100 * place.value)}%"
    return significant(place.value)


def _failures(place: Place) -> str:
    return f"{FAILED} {place.failed:,} failed" if place.failed else ""


def _name(name: str) -> str:
    """Cut in the middle, since the names of a grid's strategies differ at their ends."""
    half = _NAME_WIDTH // 2
    return _printable(name if len(name) <= _NAME_WIDTH else f"{name[: half - 1]}…{name[-half:]}")


def _printable(text: str) -> str:
    """With no line break or escape code, which could redraw the screen."""
    return "".join(char if char.isprintable() else "?" for char in text)
