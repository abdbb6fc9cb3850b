"""Numbers, lists and sentences as the report writes them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

NOTHING = "–"
FAILED = "†"
#: Between these sizes, a number is easier to read written out than with an exponent.
_WRITTEN_OUT = (1e-5, 1e12)
#: A written-out number stops here. Only a model that blows up gets so far.
_TRILLIONS = 1e15


class Name(str):
    """A strategy's or dataset's name, which the page sets off: "mean" may be one."""

    __slots__ = ()


@dataclass(frozen=True)
class Phrase:
    """Prose in which names stay distinct from the words around them."""

    parts: tuple[str, ...] = ()
    #: Whether a short account can leave it out.
    routine: bool = False

    def __str__(self) -> str:
        return "".join(self.parts)

    def __bool__(self) -> bool:
        return any(self.parts)

    @property
    def marked(self) -> list[tuple[str, bool]]:
        return [(part, isinstance(part, Name)) for part in self.parts]


def say(template: str, *values: str | Phrase) -> Phrase:
    """Fill each `{}` of a template. Users' text goes in `values`, never in the template."""
    first, *rest = template.split("{}")
    parts = [first]
    for value, words in zip(values, rest, strict=True):
        parts += [*value.parts, words] if isinstance(value, Phrase) else [value, words]
    return Phrase(tuple(parts))


def routine(text: Phrase) -> Phrase:
    return Phrase(text.parts, routine=True)


def sentences(*texts: str | Phrase | None) -> Phrase:
    """Join whichever sentences there are."""
    said = [text for text in texts if text]
    return say(" ".join(["{}"] * len(said)), *said)


def listed(names: Iterable[str | Phrase], most: int = 10) -> Phrase:
    """ "a, b and c", with a count in place of the names past `most`."""
    items: list[str | Phrase] = [Name(n) if isinstance(n, str) else n for n in names]
    if len(items) > most + 1:
        items[most:] = [f"{len(items) - most:,} more"]
    head = ", ".join(["{}"] * (len(items) - 1))
    return say(f"{head} and {{}}" if head else "{}", *items or ["none"])


def is_are(items: Sequence[object]) -> str:
    return "is" if len(items) <= 1 else "are"


def number(value: float | None, decimals: int = 3) -> str:
    """A fixed number of decimals, or three digits and an exponent for a huge value."""
    if value is None or math.isnan(value):
        return NOTHING
    text = f"{value:z,.{decimals}f}" if abs(value) < 1e7 else f"{value:.2e}"
    return text.replace("-", "−").replace("inf", "∞")


def significant(value: float | None, digits: int = 4) -> str:
    """For a value in the user's own unit, which may have any size."""
    if value is None or not value or not math.isfinite(value):
        return number(value, 0)
    if abs(value) < 1e-4:
        return f"{value:.{digits - 1}e}".replace("-", "−")
    return number(value, max(0, _decimals(value, digits)))


@dataclass(frozen=True)
class Notation:
    """One way to write numbers that are read together, chosen for their typical `size`.

    >>> prices = Notation(14_137.2)
    >>> prices.text(14_137.2), prices.text(11_554_884), prices.gap(3.21)
    ('14,100', '11,554,900', '3')
    """

    size: float
    is_percent: bool = False

    @property
    def has_exponent(self) -> bool:
        size = abs(self._scaled(self.size))
        return size > 0 and not _WRITTEN_OUT[0] <= size < _WRITTEN_OUT[1]

    def text(self, value: float) -> str:
        """Rounded where the typical size has its third digit."""
        return self._written(value, 0) + "%" * (self.is_percent and not math.isnan(value))

    def gap(self, value: float) -> str:
        """A difference, with up to two more digits if it would otherwise have fewer than two."""
        size, value_shown = self._scaled(self.size), self._scaled(value)
        more = _decimals(value_shown, 2) - _decimals(size, 3) if value else 0
        return self._written(value, min(max(more, 0), 2)) + " points" * self.is_percent

    def _scaled(self, value: float) -> float:
        return 100 * value if self.is_percent else value

    def _written(self, value: float, more_digits: int) -> str:
        size, value = self._scaled(self.size), self._scaled(value)
        if not math.isfinite(value):
            return number(value)
        if self.has_exponent:
            return f"{value:z.2e}".replace("-", "−") if value else "0"
        if abs(value) >= _TRILLIONS:
            return "over 999 trillion" if value > 0 else "under −999 trillion"
        decimals = _decimals(size, 3) + more_digits
        return f"{round(value, decimals):z,.{max(0, decimals)}f}".replace("-", "−")


#: Percentages with one decimal.
PERCENT = Notation(0.5, is_percent=True)


def _decimals(value: float, digits: int) -> int:
    """The decimals at which a value has this many digits: below 0 for tens or more."""
    if not value or not math.isfinite(value):
        return digits
    return digits - 1 - math.floor(math.log10(abs(value)))


def percent(share: float) -> str:
    return NOTHING if math.isnan(share) else f"{share:z.0%}".replace("-", "−")


def share(part: float) -> str:
    """A whole percentage that does not pass for none or all unless it is.

    >>> share(0.62), share(0.998), share(1), share(0.002)
    ('62%', 'over 99%', '100%', 'under 1%')
    """
    if 0 < part <= 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= part < 1 - 1e-9 else percent(part)


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else number(p)


def p_equals(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {number(p)}"


def duration(seconds: float) -> str:
    """A time in the unit that keeps it short."""
    if math.isnan(seconds):
        return NOTHING
    units = [("h", 3600), ("min", 60), ("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)]
    name, size = next((unit for unit in units if seconds >= unit[1] * 0.9995), units[-1])
    return f"{seconds / size:.{0 if seconds >= 10 * size else 1}f}".removesuffix(".0") + f" {name}"


def rough_duration(seconds: float) -> str:
    """An estimated time, with no more digits than an estimate deserves.

    >>> [rough_duration(seconds) for seconds in (0.2, 7.4, 43, 130, 1_000, 9_000)]
    ['1 s', '7 s', '45 s', '2 min', '17 min', '2.5 h']
    """
    if seconds < 90:
        return f"{max(round(seconds), 1) if seconds < 20 else 5 * round(seconds / 5)} s"
    return f"{round(seconds / 60)} min" if seconds < 90 * 60 else duration(seconds)
