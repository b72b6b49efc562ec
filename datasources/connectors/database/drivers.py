"""What differs between databases: how to connect, forbid writes, stop a query and read an error."""

from collections.abc import Callable, Sequence
from ipaddress import ip_address
from typing import Any

from sqlalchemy import URL, Connection, Engine, NullPool, TableClause, create_engine, false, inspect, select, text
from sqlalchemy.exc import NoSuchModuleError

from datasources.connectors.base import PassingError
from datasources.connectors.database.addresses import Address
from datasources.connectors.guard import is_permitted, permitted_addresses
from datasources.errors import RunError

Converter = Callable[[Any], Any]
# Their URLs name an account, and their drivers find the vendor's own servers from it.
_HOSTED = ("snowflake", "bigquery")
ONE_STATEMENT = "A query can have only one statement."
WRITES = "The query would write, and a source can only read. Nothing was changed."
NO_TLS = "does not offer an encrypted connection. To go without, end the address with ?sslmode=disable."


def ssl_mode(address: Address, connected_to: str) -> str:
    """Across the internet, nothing goes unencrypted unless the address says so."""
    return address.options.get("sslmode") or ("require" if is_permitted(ip_address(connected_to), ()) else "prefer")


class Driver:
    """For any dialect that the operator has added. Its subclasses know their database better."""

    def __init__(self, address: Address) -> None:
        self.address, self.host = address, address.host

    def engine(self) -> Engine:
        address = self.address
        is_hosted = address.scheme.partition("+")[0] in _HOSTED
        host = self.host if is_hosted else permitted_addresses(self.host, address.port or 0)[0]
        login = address.username or None, address.password or None
        url = URL.create(address.scheme, *login, host, address.port, address.database or None, address.options)
        try:
            return create_engine(url, poolclass=NullPool)
        except (NoSuchModuleError, ImportError):
            raise RunError(f"The driver for {address.scheme} is not installed. Ask the operator to add it.") from None

    def restrict(self, connection: Connection) -> None:
        """Forbid writes, and have the server end a query by itself. In any case, nothing is ever committed."""

    def check_query(self, query: str) -> None:
        if ";" in query:
            raise RunError(f"{ONE_STATEMENT} For this database, it can have no semicolon at all.")

    def interrupt(self) -> None:
        """From another thread."""

    def hang_up(self) -> None:
        """Without reading the rows that are still to come."""

    def converters(self, description: Sequence[Sequence[Any]]) -> dict[int, Converter]:
        """By position, for the columns whose type the driver loses."""
        return {}

    def schemas(self, connection: Connection) -> list[str]:
        """Those to list tables from, besides the default."""
        return []

    def tables(self, connection: Connection, schema: str | None) -> list[str]:
        inspector = inspect(connection)
        return [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]

    def columns(self, connection: Connection, table: TableClause) -> list[str]:
        """Those that the account may read."""
        return list(connection.execute(select(text("*")).select_from(table).where(false())).keys())

    def explain(self, error: Exception, is_connected: bool) -> RunError:
        return self.refusal(str(error)) if is_connected else self.refused_login(str(error))

    def _quoted(self, message: str) -> str:
        for secret in filter(None, [self.address.password]):
            message = message.replace(secret, "•••")
        return " ".join(message.split())[:400].rstrip(".")

    def refusal(self, message: str) -> RunError:
        return RunError(f"The database refused the query: {self._quoted(message)}.")

    def refused_login(self, message: str) -> RunError:
        return RunError(f"{self.host} refused the connection: {self._quoted(message)}.")

    def lost(self) -> PassingError:
        return PassingError(f"The connection to {self.host} was lost.")
