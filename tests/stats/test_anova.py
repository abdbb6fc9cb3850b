from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from statsmodels.stats.anova import AnovaRM

from racecourse.stats.anova import one_way, repeated_measures
from tests.stats.known import REACTION_TIMES, random_table

NIST = Path(scipy.stats.__file__).parent / "tests" / "data" / "nist_anova"


def test_reaction_times_give_the_published_answer():
    anova = repeated_measures(REACTION_TIMES)
    assert (anova.df1, anova.df2) == (5, 45)
    assert anova.f == pytest.approx(38.028, abs=5e-4)
    assert anova.epsilon == pytest.approx(0.4855, abs=5e-5)
    assert anova.p == pytest.approx(2.532e-08, rel=5e-4)


@pytest.mark.parametrize("seed", range(8))
def test_repeated_measures_agrees_with_statsmodels_and_with_eigenvalues(seed):
    values = random_table(seed)
    k = values.shape[1]
    long = pd.DataFrame(values).reset_index().melt("index")
    expected = AnovaRM(long, "value", "index", ["variable"]).fit().anova_table.iloc[0]
    contrasts = scipy.linalg.helmert(k)
    eigenvalues = np.linalg.eigvalsh(contrasts @ np.cov(values.T) @ contrasts.T)
    epsilon = eigenvalues.sum() ** 2 / ((k - 1) * (eigenvalues**2).sum())
    f, df1, df2 = expected[["F Value", "Num DF", "Den DF"]]
    anova = repeated_measures(values)
    assert (anova.f, anova.df1, anova.df2, anova.epsilon) == pytest.approx((f, df1, df2, epsilon))
    assert anova.p == pytest.approx(scipy.stats.f.sf(f, df1 * epsilon, df2 * epsilon))
    assert anova.eta_squared == pytest.approx(f * df1 / (f * df1 + df2))


@pytest.mark.parametrize("seed", range(5))
def test_one_way_agrees_with_scipy(seed):
    samples = [column[j:] for j, column in enumerate(random_table(seed).T[:3])]
    anova = one_way(samples)
    assert (anova.f, anova.p) == pytest.approx(tuple(scipy.stats.f_oneway(*samples)))


@pytest.mark.parametrize("name", ["SiRstv", "AtmWtAg", *(f"SmLs0{i}" for i in range(1, 10))])
def test_one_way_gives_nists_certified_values(name):
    lines = (NIST / f"{name}.dat").read_text().splitlines()
    certified = float(next(line for line in lines if line.startswith("Between")).split()[-1])
    group, value = np.loadtxt(lines[60:]).T
    anova = one_way([value[group == each] for each in np.unique(group)])
    # The last three differ in their fourteenth digit, which a float holds to only a few places.
    assert anova.f == pytest.approx(certified, rel=1e-4 if name >= "SmLs07" else 1e-8)


def test_identical_columns_give_p_of_one():
    values = np.tile([[0.1], [0.7], [0.3]], 3)
    assert repeated_measures(values).p == 1
    assert one_way(list(values.T)).p == pytest.approx(1)
