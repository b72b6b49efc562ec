"""A connector only fetches: it takes a source's location to a file on disk."""

from urllib.parse import urlsplit

from datasources.connectors.base import Connector
from datasources.connectors.http import HttpConnector

CONNECTORS: dict[str, Connector] = {"http": HttpConnector()}


def connector_name(url: str) -> str:
    """The connector that reads the URL, or "" if none does."""
    scheme = urlsplit(url).scheme
    return next((name for name, connector in CONNECTORS.items() if scheme in connector.schemes), "")
