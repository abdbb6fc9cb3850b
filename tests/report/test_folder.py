"""A report that is written where another was, or among the user's own files."""

import json

import numpy as np
import pandas as pd
import pytest

from racecourse.errors import InputError
from racecourse.report import compare, render
from racecourse.report.publish import publish
from tests.report.runs import make_run, several

SCORES = pd.DataFrame(np.random.default_rng(0).uniform(size=(8, 3)), list("abcdefgh"), list("xyz"))


@pytest.fixture(scope="module")
def large():
    return compare(SCORES.mask(SCORES > 0.9))


@pytest.fixture(scope="module")
def small():
    return compare(SCORES.head(2))


def content(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_a_second_report_leaves_only_its_own_files_and_the_users(tmp_path, large, small):
    large.save(tmp_path)
    stale = content(tmp_path).keys() - render(small).keys()
    assert {name.partition("/")[0] for name in stale} == {"tables", "figures"}
    own = dict.fromkeys(
        ["notes.txt", "tables/mine.csv", "figures/a.svg", "tables/missing.tex"], b"!"
    )
    for name, text in own.items():
        (tmp_path / name).write_bytes(text)
    small.save(tmp_path)
    assert content(tmp_path) == render(small) | own


def test_a_runs_report_takes_the_place_of_another_runs_or_of_a_comparison(tmp_path, large):
    large.save(out := tmp_path / "out")
    for datasets in (3, 1):
        published = publish(make_run(tmp_path / f"store{datasets}", several(datasets)), out)
        assert content(out) == render(published.analysis)


@pytest.mark.parametrize("name", ["report.html", "tables/summary.csv"])
def test_a_users_file_is_never_overwritten(tmp_path, small, name):
    (tmp_path / "tables").mkdir()
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"would overwrite .*{name}.* Move that file"):
        small.save(tmp_path)
    assert content(tmp_path) == {name: b"mine"}
    (tmp_path / name).rename(tmp_path / "moved")
    assert small.save(tmp_path) == tmp_path / "report.html"


@pytest.mark.parametrize("record", [None, "", "[1]"])
def test_a_report_whose_record_is_lost_is_written_over(tmp_path, large, small, record):
    small.save(tmp_path)
    (path,) = tmp_path.glob(".*")
    path.unlink() if record is None else path.write_text(record)
    large.save(tmp_path)
    assert content(tmp_path).items() >= render(large).items()


def test_a_record_removes_nothing_outside_the_tables_and_figures(tmp_path, small):
    small.save(tmp_path / "out")
    (path,) = (tmp_path / "out").glob(".*")
    record = json.loads(path.read_text())
    (tmp_path / "kept.html").write_bytes(render(small)["report.html"])
    path.write_text(json.dumps(record | {"../kept.html": record["report.html"]}))
    small.save(tmp_path / "out")
    assert (tmp_path / "kept.html").exists()


def test_a_file_in_place_of_the_folder_gets_the_cause(tmp_path, small):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(InputError, match=r"Cannot write .*out: Not a directory"):
        small.save(tmp_path / "out")
