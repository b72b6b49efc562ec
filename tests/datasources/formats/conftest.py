import pytest


@pytest.fixture
def small_chunks(monkeypatch):
    """Puts a chunk's end inside every record."""
    monkeypatch.setattr("datasources.formats.base.CHUNK_BYTES", 7)
