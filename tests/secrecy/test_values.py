import json
import string
from collections import namedtuple
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from urllib.parse import quote

import httpx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import SecretStr
from scipy.stats import loguniform
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from racecourse.secrecy.text import hide
from racecourse.secrecy.values import secrets_in, shown

SECRET = "swordfish"


@dataclass
class Login:
    user: str
    password: str


class Slotted:
    __slots__ = ["token"]

    def __init__(self, token):
        self.token = token

    def __repr__(self):
        return f"<client of {self.token}>"


def show(**parameters):
    return shown(parameters, secrets_in(parameters))


@pytest.mark.parametrize(
    "name",
    """api_key apiKey APIKEY X-Api-Key model__api_key token hf_token accessToken password
    db_passwd password2 PWD secret client_secret aws_secret_access_key credentials auth
    Authorization cookie dsn connection_string conn_str private_key webhook_url""".split(),  # noqa: SIM905
)
def test_a_secret_is_known_by_its_name(name):
    assert show(**{name: SECRET}) == {name: "***"}
    assert SECRET not in hide(f"Refused: {name}={SECRET}, {{'{name}': '{SECRET}'}}")


@pytest.mark.parametrize(
    "value",
    [
        f"postgresql://ann:{SECRET}@db:5432/sales",
        f"redis://:a/b@{SECRET}@cache",
        f"https://{SECRET}@example.org/repo",
        f"https://example.org/a?v=2&X-Amz-Signature={SECRET}",
        f"https://example.org/a?sig={SECRET}&v=2",
        f"https://example.org/a?access_token={SECRET}",
        f"Server=db;Uid=ann;Pwd=my &{SECRET};Database=sales",
        f"host=db password={SECRET} dbname=sales",
        json.dumps({"api_key": SECRET}),
        f"Bearer {SECRET}1",
        f"sk-{SECRET}-0123456789",
        f"-----BEGIN PRIVATE KEY-----\n{SECRET}\n-----END PRIVATE KEY-----",
        {"headers": [{"Authorization": f"Token {SECRET}"}]},
        {"auth": ("ann", SECRET)},
        {"openai_key": f"{SECRET}42"},
        {"password": SECRET.encode()},
        [["X-Api-Key", SECRET], ["Accept", "text/csv"]],
        ["client", "--password", SECRET],
        {f"https://ann:{SECRET}@example.org": 1},
        np.array([f"https://ann:{SECRET}@example.org"]),
        Login("ann", SECRET),
        Slotted(SECRET),
        SecretStr(SECRET),
        SimpleNamespace(inner=SimpleNamespace(token=SECRET)),
        namedtuple("Url", "host password")("db", SECRET),
        httpx.URL(f"https://example.org/?token={SECRET}"),
        partial(print, api_key=SECRET),
        GridSearchCV(make_pipeline(FunctionTransformer(kw_args={"token": SECRET}), Ridge()), {}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_secret_is_found_at_any_depth_and_in_any_text(value):
    assert any(SECRET in secret for secret in secrets_in(value))
    assert SECRET not in str(show(setting=value))


def test_the_value_of_a_secret_variable_is_a_secret_under_any_name(monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", SECRET)
    assert show(who=SECRET) == {"who": "***"}


def test_other_parameters_are_shown_as_they_are():
    plain = {
        "max_tokens": 512,
        "token_pattern": r"(?u)\b\w\w+\b",
        "tokenizer": "word",
        "pad_token": "<pad>",
        "sort_key": "sales_2024",
        "key": "price",
        "author": "ann",
        "use_auth": True,
        "api_key": None,
        "password_file": "login.txt",
        "remainder": "passthrough",
        "sig": 2,
        "zip_code": "SW1A1AA2",
        "url": "https://example.org:8000/a@b?model=large&max_tokens=5",
        "container": "abfs://sales@account/a",
    }
    assert show(**plain) == plain


def test_nested_parameters_are_spelled_out():
    steps = make_pipeline(FunctionTransformer(np.log1p), Ridge(alpha=10))
    assert show(
        steps=steps.steps,
        grid={"alpha": np.array([0.1, 1]), "tol": loguniform(1, 2), "token": SECRET},
        cv=KFold(3),
        url=f"https://ann:{SECRET}@example.org/a?v=2",
    ) == {
        "steps": "[('functiontransformer', FunctionTransformer(func=log1p)), "
        "('ridge', Ridge(alpha=10))]",
        "grid": "{'alpha': [0.1, 1.0], 'tol': loguniform(1, 2), 'token': '***'}",
        "cv": "KFold(n_splits=3, random_state=None, shuffle=False)",
        "url": "https://ann:***@example.org/a?v=2",
    }


def test_a_value_that_holds_itself_is_shown():
    loop = [{"password": 1234}]
    loop.append(loop)
    assert show(loop=loop) == {"loop": "[{'password': '***'}, ...]"}


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.text(string.printable + "é", max_size=20), st.integers(5, 40))
def test_a_quoted_secret_is_hidden_however_it_is_escaped_or_cut(middle, kept):
    secret = f"QQQQQ{middle}ZZZZZ"
    quotes = [secret, repr(secret), json.dumps(secret), quote(secret, safe="")]
    for text in (*quotes, secret[:kept], f"{secret[:kept]}...{secret[-kept:]}"):
        hidden = hide(f"Refused {text}", [secret])
        assert hidden.startswith("Refused ")
        assert "QQQQQ" not in hidden
        assert "ZZZZZ" not in hidden


def test_a_secret_that_scikit_learn_wraps_over_lines_is_hidden():
    phrase = " ".join(["fish"] * 20)
    assert "fish" not in hide(repr(FunctionTransformer(kw_args={"a": phrase})), [phrase])


def test_a_short_secret_leaves_words_whole():
    assert hide("a bad table", ["a"]) == "*** bad table"
