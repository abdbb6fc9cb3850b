"""Suite `simulations`: the data of Anderson and Bjarnadóttir's section 3, with a known truth.

The suite also has their one real dataset that is public, as `auto_mpg`.
"""

import zlib
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from racecourse.data.builtin import prepare_entry
from racecourse.data.dataset import Column, Dataset
from racecourse.data.suites import catalogue
from racecourse.errors import unknown


@dataclass(frozen=True)
class Simulation:
    """Y = f(X) + noise, with independent standard normal features and normal noise of SD `noise`.

    `linear`: f = ΣXᵢ. `jumps` adds `jump` for each feature above 2. `curved` adds
    `squares`·ΣXᵢ² + `interactions`·ΣXᵢXᵢ₋₁. `parabola` is the paper's counter-example, f = ΣXᵢ²
    with X uniform on [−2, 2], where least squares finds no slope.
    """

    family: Literal["linear", "jumps", "curved", "parabola"]
    rows: int = 750
    features: int = 4
    noise: float = 1.0
    jump: float = 0.0
    squares: float = 0.0
    interactions: float = 0.0

    @property
    def name(self) -> str:
        """Such as `linear_n750_m4_s3` or `jumps_n750_m4_s1_j5`."""
        shape = {
            "jumps": f"_j{self.jump:g}",
            "curved": f"_a{self.squares:g}_b{self.interactions:g}",
        }
        size = f"n{self.rows}_m{self.features}_s{self.noise:g}"
        return f"{self.family}_{size}{shape.get(self.family, '')}"

    def draw(self, seed: int = 0) -> Dataset:
        """One sample, which depends only on the name and the seed."""
        rng = np.random.default_rng([zlib.crc32(self.name.encode()), seed])
        shape = self.rows, self.features
        X = rng.uniform(-2, 2, shape) if self.family == "parabola" else rng.standard_normal(shape)
        noise = self.noise * rng.standard_normal(self.rows)
        features = [f"x{j + 1}" for j in range(self.features)]
        return Dataset(
            name=self.name,
            X=pd.DataFrame(X, columns=features),
            y=self.truth(X) + noise,
            target="y",
            row_ids=np.arange(self.rows),
            true_mae=float(np.abs(noise).mean()),
            columns=(
                *(Column(name=name, read_as="number", role="feature") for name in features),
                Column(name="y", read_as="number", role="target"),
            ),
        )

    def truth(self, X: NDArray[np.float64]) -> NDArray[np.float64]:
        """f(X): the true model's predictions."""
        if self.family == "parabola":
            return np.asarray((X**2).sum(axis=1))
        terms = X + self.jump * (X > 2) + self.squares * X**2
        return np.asarray(
            terms.sum(axis=1) + self.interactions * (X[:, 1:] * X[:, :-1]).sum(axis=1)
        )


AUTO_MPG = "auto_mpg"

_ROWS = (100, 250, 750, 2000, 5000, 10_000)
_WEIGHTS = (0, 0.5, 1, 2)

#: The grids of the paper's figures 1 to 5, and its counter-example.
SIMULATIONS = {
    simulation.name: simulation
    for simulation in (
        *(Simulation("linear", n, 4, noise) for n, noise in product(_ROWS, (1, 2, 3, 4))),
        *(Simulation("linear", n, m, 3) for n, m in product(_ROWS[:-1], (3, 6, 8, 12))),
        *(Simulation("jumps", noise=s, jump=j) for s, j in product((0.3, 1, 3), (1, 2, 5, 10, 20))),
        *(Simulation("curved", squares=a, interactions=b) for a, b in product(_WEIGHTS, _WEIGHTS)),
        *(Simulation("parabola", 2000, 1, noise) for noise in (0.3, 1)),
    )
}


def names() -> list[str]:
    """The suite's datasets."""
    return [*SIMULATIONS, AUTO_MPG]


def load(name: str) -> Dataset:
    """The suite's sample of the named simulation."""
    if name == AUTO_MPG:
        return _auto_mpg()
    if name not in SIMULATIONS:
        raise unknown("dataset", name, names(), where="suite 'simulations'")
    return SIMULATIONS[name].draw()


def _auto_mpg() -> Dataset:
    """The environment `islr_auto`, but with `origin` as a category, as the paper has it."""
    (entry,) = (entry for entry in catalogue("environments") if entry.name == "islr_auto")
    auto = prepare_entry(entry)
    columns = tuple(
        column.model_copy(update={"read_as": "category"}) if column.name == "origin" else column
        for column in auto.columns
    )
    origin = auto.X["origin"].astype(int).astype(str).astype("category")
    return replace(auto, name=AUTO_MPG, X=auto.X.assign(origin=origin), columns=columns)
