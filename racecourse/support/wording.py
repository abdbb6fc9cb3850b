"""Numbers, lists and sentences as the report writes them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

NOTHING = "–"
FAILED = "†"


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


def listed(names: Iterable[str], most: int = 10) -> Phrase:
    """ "a, b and c", with a count in place of the names past `most`."""
    items: list[str] = [Name(name) for name in names]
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
    return number(value, max(0, digits - 1 - math.floor(math.log10(abs(value)))))


def percent(share: float) -> str:
    return NOTHING if math.isnan(share) else f"{share:z.0%}".replace("-", "−")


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
