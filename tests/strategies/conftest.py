import pytest

from racecourse.strategies.libraries import CATBOOST


@pytest.fixture(autouse=True)
def skip_without_catboost(request):
    if "catboost" in request.node.name.lower() and (lack := CATBOOST.lack()):
        pytest.skip(lack)
