"""A real run, whose models are given secrets in many forms, and quote them."""

import json
from pathlib import Path

from tests.secrecy.searching import files_with
from tests.system.migrated import used_home

#: Every planted secret has this in it.
MARK = "swordfish"

MODELS = """
import os, warnings
from sklearn.linear_model import Ridge

class Remote(Ridge):
    def __init__(self, api_key=None, url=None, options=None, fails=False, max_tokens=77):
        super().__init__()
        self.api_key, self.url, self.options = api_key, url, options
        self.fails, self.max_tokens = fails, max_tokens

    def fit(self, X, y):
        assert self.api_key.startswith("sword" + "fish")
        quoted = f"{self.api_key} at {self.url} with {self.options} {os.getenv('ACME_TOKEN')}"
        print("Calling", quoted)
        if self.fails:
            raise PermissionError(f"Refused {quoted}")
        warnings.warn(f"Slow answer to {quoted}")
        self.ridge_ = Ridge().fit(X, y)
        return self

    def predict(self, X):
        return self.ridge_.predict(X)
"""
STUDY = f"""
trials = 2
bound = false
splits = ["holdout:0.8"]
budget = {{ time = "2m", cores = 1, memory = "1GB" }}
datasets = [{{ path = "houses.csv", target = "price" }}]

[[strategies]]
name = "budgeted"
estimator = "remote:Remote"
budgeted = true
params.api_key = "{MARK}-1"
params.url = "https://example.org/predict?v=2&sig={MARK}-2"
params.options = {{ headers = {{ Authorization = "Bearer {MARK}-3" }}, retries = [1, 5] }}
"""
SCRIPT = """
import os, racecourse
from remote import Remote
from sklearn.pipeline import make_pipeline

mark = "sword" + "fish"
url = f"postgresql://ann:{mark}-4@db/sales"
nested = make_pipeline(Remote(f"{mark}-5", url, {"auth": ("ann", f"{mark}-6")}))
failing = {"name": f"at {url}", "estimator": Remote(f"{mark}-7", url, fails=True)}
result = racecourse.run("study.toml", strategies=["budgeted", "ols", nested, failing])
print(result, result._repr_html_(), result.manifest, result.summary, result.scores)
"""


def test_no_planted_secret_reaches_the_store_the_output_or_prefect(alone, tmp_path):
    sources = {"remote.py": MODELS, "study.toml": STUDY, "script.py": SCRIPT}
    for name, text in sources.items():
        (alone.folder / name).write_text(text)
    home = tmp_path / "home"
    alone.env |= {"RACECOURSE_HOME": used_home(home), "ACME_TOKEN": f"{MARK}-8"}
    alone.run("script.py", program="python")
    alone.call("export", "--fits", "--out", "fits.parquet")
    alone.call("report", "--out", "report")

    assert files_with(MARK, tmp_path) == [alone.folder / "study.toml"]

    # The fits had the real values, and what quoted them was kept, down to Prefect's database.
    store = alone.folder / "racecourse-store"
    (manifest,) = store.glob("runs/*/manifest.json")
    assert json.loads(manifest.read_text())["fits_failed"] == 1
    for text in ("PermissionError: Refused ***", "Slow answer to ***", "max_tokens 77", "[1, 5]"):
        assert files_with(text, alone.folder / "report")
    assert alone.folder / "fits.parquet" in files_with("Calling ***", alone.folder)
    assert any(".db" in Path(file).name for file in files_with("Refused ***", home))
