import pytest

from mariorl.nes import cache


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """An empty cache folder, which also keeps the tests' programs out of the user's."""
    monkeypatch.setattr(cache, "FOLDER", tmp_path / "cache")
    return cache.FOLDER
