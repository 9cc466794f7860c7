import pytest


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("LABELFIX_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
