"""Which bound to compute, what comes back, and how to read it. Imports no numerical library."""

from fnmatch import fnmatchcase
from typing import Any, Literal

from pydantic import Field, model_validator

from racecourse.support.schema import Record, Spec

Loss = Literal["mae", "mse", "brier"]
Link = Literal["adaptive", "paper"]
Distance = Literal["l2", "l1"]

#: The power to which each loss raises a miss. The Brier score is the MSE of a target of 0 and 1.
POWERS = {"mae": 1, "mse": 2, "brier": 2}
#: Each loss's name in a sentence, and the constant prediction that gives its null error.
LOSS_NAMES = {"mae": "MAE", "mse": "MSE", "brier": "Brier score"}
_GUESSES = {"mae": "the median", "mse": "the mean", "brier": "each class's share"}

#: Raise it with any change to a bound, so that no stored one is reused.
VERSION = 3
#: The shuffles behind φ₀ on the command line and in races.
SHUFFLES = 5
#: The most features, with categories counted as their dummies.
MAX_FEATURES = 2_000
#: In a race, the reference models also learn from up to this many rows that are not bounded.
MOST_OTHER_ROWS = 20_000
#: Above this φ₀ the bound is called uninformative.
UNINFORMATIVE = 0.5


def row_limit(loss: Loss, features: int, *, race: bool = False) -> int:
    """The most rows that are bounded. A race takes fewer, so that its report is not held up.

    Time grows as rows² × features, so the limit falls for tables of more than 25 features.
    """
    rows = {"mae": 30_000, "mse": 15_000} if race else {"mae": 200_000, "mse": 50_000}
    wide = int(rows["mae"] * (25 / max(1, features)) ** 0.5)
    return min(rows["mae" if loss == "mae" else "mse"], wide)


def error_text(error: float | None) -> str:
    """An error to four digits or more, with no exponent at the sizes of prices or salaries."""
    return f"{error:,.0f}" if error and 1e3 <= abs(error) < 1e15 else f"{error:#.4g}"


class BoundSpec(Spec):
    """One `[[bounds]]` table of a study file.

    A `slope` alone gives the link `slope × distance`. With `link = "adaptive"` spelled out, that
    link holds for the corrections to the reference model.
    """

    loss: Loss = "mae"
    link: Link = "adaptive"
    distance: Distance = "l2"
    delta: float | None = Field(None, ge=0, allow_inf_nan=False)
    slope: float | None = Field(None, ge=0, allow_inf_nan=False)
    shuffles: int = Field(SHUFFLES, ge=0, le=1000)
    #: Patterns such as "linear_*". None at all means every dataset.
    datasets: tuple[str, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _choose_link(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("link") is None:
            return given | {"link": "adaptive" if given.get("slope") is None else "paper"}
        return given

    def applies_to(self, name: str) -> bool:
        """Whether the dataset of this name gets this bound."""
        return not self.datasets or any(
            name == pattern or fnmatchcase(name, pattern) for pattern in self.datasets
        )

    @property
    def link_label(self) -> str:
        """The link in a word or two: "adaptive", "paper" or "slope 1"."""
        if self.slope is None:
            return self.link
        return f"{'adaptive, ' if self.link == 'adaptive' else ''}slope {self.slope:g}"

    @property
    def label(self) -> str:
        """The link and whatever else is not the default, such as "slope 1, δ = 2"."""
        parts = [
            self.link_label,
            "" if self.delta is None else f"δ = {self.delta:g}",
            "" if self.distance == "l2" else "L1",
            "" if self.loss == "mae" else LOSS_NAMES[self.loss],
        ]
        return ", ".join(filter(None, parts))


class BoundRecord(Record):
    """A bound on one set of rows, or the reason why there is none (`skipped`)."""

    loss: Loss = "mae"
    #: As `BoundSpec.link_label`.
    link: str = "adaptive"
    distance: Distance = "l2"
    rows: int = 0
    #: The least error of any predictions that keep to the link.
    bound: float | None = None
    #: The error of the median (MAE) or else of the mean.
    null: float | None = None
    #: 1 − bound / null: the most of the null error that could be predicted away.
    phi: float | None = None
    #: The mean of `shuffled`, which holds φ for each shuffle of the target.
    phi0: float | None = None
    shuffled: tuple[float, ...] = ()
    #: Whether the target can be told from its shuffles. None without shuffles.
    signal: bool | None = None
    delta: float | None = None
    slope: float | None = None
    #: The pairs of rows within δ of each other.
    pairs: int | None = None
    #: The best reference model's out-of-sample error, where references were fitted.
    reference_error: float | None = None
    seconds: float = 0.0
    skipped: str | None = None

    @property
    def uninformative(self) -> bool:
        """Whether even shuffled targets look mostly predictable."""
        return self.phi0 is not None and self.phi0 > UNINFORMATIVE

    def beaten_by(self, error: float) -> bool:
        """Whether a model's error on these rows is below the bound, beyond rounding."""
        return self.bound is not None and error < self.bound - 1e-9 * (self.null or self.bound)

    def predictive_score(self, error: float) -> float | None:
        """(null − error) / (null − bound) for a model's error on the same rows and loss.

        None where the bound is skipped, uninformative or shows no signal. Above 1, the model
        beats the bound.
        """
        if self.bound is None or self.null is None or self.null <= self.bound:
            return None
        if self.uninformative or self.signal is False:
            return None
        return (self.null - error) / (self.null - self.bound)

    def looseness(self, error: float) -> float | None:
        """(error − bound) / null for the true or best model's error. Negative if it is beaten."""
        if self.bound is None or not self.null:
            return None
        return (error - self.bound) / self.null

    @property
    def figures(self) -> str:
        """φ and φ₀, of a bound that was not skipped."""
        chance = "" if self.phi0 is None else f"; shuffled targets give φ₀ = {self.phi0:.2f}"
        return f"φ = {self.phi:.2f}{chance}"

    @property
    def objection(self) -> str | None:
        """Why the bound says nothing of the room for a better model, if it does not."""
        if self.bound is None or self.phi is None:
            return f"No bound: {self.skipped}"
        if not self.null:
            return "The target is constant, so there is nothing to predict."
        if self.signal is False:
            also = " The bound is uninformative here too." if self.uninformative else ""
            return f"No signal shows: the target cannot be told from its shuffles.{also}"
        if self.uninformative:
            return "The bound is uninformative: even a shuffled target looks predictable."
        return None

    @property
    def reading(self) -> str:
        """What the bound says, in plain sentences."""
        if self.phi is None or not self.null:
            return str(self.objection)
        figures = f"({self.figures})"
        if self.objection:
            return self.objection.replace(".", f" {figures}.", 1)
        loss, bound = LOSS_NAMES[self.loss], error_text(self.bound)
        against = f"against {error_text(self.null)} for always predicting {_GUESSES[self.loss]}"
        if self.reference_error is None:
            return (
                f"If the link holds here, which shuffles would check, the least {loss} in reach "
                f"is {bound} or more, {against} {figures}."
            )
        reached = error_text(self.reference_error)
        if self.beaten_by(self.reference_error):
            return (
                f"This link gives no lower bound here: a reference model's {loss} of {reached} "
                f"beats its {bound} {figures}."
            )
        return (
            f"With these features, the least {loss} in reach is estimated to lie between {bound} "
            f"(the bound) and {reached} (a reference model's), {against} {figures}."
        )


def fingerprint() -> dict[str, Any]:
    """What a bound's key covers of the code."""
    return {"code": f"bound {VERSION}"}


def cost(rows: int, features: int, spec: BoundSpec, other_rows: int = 0) -> float:
    """Rough CPU seconds for one bound with its shuffles, on `rows` of a table that has others.

    `features` counts a category as its dummies.
    """
    solve = 2e-5 * rows + 1e-9 * rows**2 * (features + (4 if spec.loss == "mae" else 8))
    learned_from = rows + min(other_rows, MOST_OTHER_ROWS)
    references = 0.05 + 5e-5 * learned_from * features**0.5 + 1e-9 * learned_from * features**2
    is_referred = spec.link == "adaptive" or spec.shuffles
    return (1 + spec.shuffles) * solve + (references if is_referred else 0.0)
