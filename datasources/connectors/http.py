import ssl
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING

from datasources.connectors.base import PASSWORD, USERNAME, Connector, NotModified, PassingError, Spool
from datasources.errors import RunError
from datasources.setting import Config, Setting

if TYPE_CHECKING:
    import httpx

_MOST_REDIRECTS = 5
_LONGEST_RETRY_AFTER = 60
_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_ADVICE = {
    401: "Check the user name and password.",
    403: "Check the user name and password, and that the server lets this installation in.",
    404: "Check the address.",
}


class HttpConnector(Connector):
    label = "Web address"
    help = "Fetched over HTTPS or HTTP, by hand or on a schedule."
    example = "https://crm.example.com/contacts.csv"
    schemes = ("https", "http")
    settings = (
        USERNAME,
        PASSWORD,
        Setting(
            "headers",
            "Request headers",
            "One on each line. The values are kept secret.",
            kind="headers",
            default={},
            secret=True,
            advanced=True,
            placeholder="Authorization: Bearer …",
        ),
    )

    def caution(self, config: Config) -> str:
        if config["url"].lower().startswith("http:"):
            return "Over plain http, personal data and passwords can be read on the way. Use https if you can."
        return ""

    def fetch_once(self, config: Config, spool: Spool) -> None:
        # Imported here to spare every command's start-up.
        import httpcore
        import httpx

        from datasources.connectors.guarded_http import guarded_client

        url = configured = httpx.URL(config["url"])
        login = (config["username"], config["password"]) if config["username"] or config["password"] else None
        try:
            with guarded_client(spool.watch) as client:
                for _ in range(_MOST_REDIRECTS + 1):
                    trusted = _origin(url) == _origin(configured)
                    headers, auth = (config["headers"], login) if trusted else ({}, None)
                    with client.stream("GET", url, headers=headers | spool.validators, auth=auth) as response:
                        if response.next_request is None:
                            return _receive(response, spool, trusted)
                        url = _redirected(url, response.next_request.url)
        except (httpcore.ConnectError, httpcore.ConnectTimeout) as error:
            raise _connection_failure(url.host, error) from None
        except (httpcore.NetworkError, httpcore.TimeoutException, httpcore.ProtocolError):
            raise PassingError(f"The answer from {url.host} was cut short after {spool.size:,} bytes.") from None
        except (httpx.RemoteProtocolError, httpx.InvalidURL, UnicodeError):
            raise RunError(f"{url.host} redirects to something that is not a web address.") from None
        raise RunError(f"{configured.host} redirects more than {_MOST_REDIRECTS} times.")


def _origin(url: "httpx.URL") -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def _redirected(origin: "httpx.URL", target: "httpx.URL") -> "httpx.URL":
    if target.scheme not in HttpConnector.schemes or not 0 < (target.port or 80) < 65536:
        raise RunError(f"{origin.host} redirects to something that is not a web address.")
    if (origin.scheme, target.scheme) == ("https", "http"):
        raise RunError(f"{origin.host} redirects from https to plain http, where the data could be read on the way.")
    return target


def _connection_failure(host: str, error: Exception) -> RunError:
    cause = error.args[0] if error.args else None
    if isinstance(cause, ssl.SSLCertVerificationError):
        return RunError(f"The certificate of {host} cannot be trusted: {cause.verify_message.rstrip('.')}.")
    if isinstance(cause, ssl.SSLError):
        return PassingError(
            f"A secure connection to {host} could not be made. Check that it offers https on that port."
        )
    reason = getattr(cause, "strerror", None) or "no answer"
    return PassingError(f"Could not connect to {host}: {reason.lower()}.")


def _retry_after(response: "httpx.Response") -> float | None:
    text = response.headers.get("Retry-After", "")
    with suppress(ValueError, TypeError):
        seconds = int(text) if text.isdigit() else (parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds()
        return min(max(seconds, 0), _LONGEST_RETRY_AFTER)
    return None


def _receive(response: "httpx.Response", spool: Spool, trusted: bool) -> None:
    host, status = response.url.host, response.status_code
    answer = f"{host} answered {status} {response.reason_phrase}".strip() + "."
    if status == 429 or status >= 500:
        raise PassingError(answer, _retry_after(response))
    if status == 304 and spool.validators:
        raise NotModified
    if status not in (200, 203):
        elsewhere = "The address redirects there, and credentials go only to the server that you entered."
        raise RunError(
            f"{answer} {elsewhere if status in (401, 403) and not trusted else _ADVICE.get(status, '')}".strip()
        )
    encoding = response.headers.get("Content-Encoding", "").lower()
    length = response.headers.get("Content-Length", "")
    packed = encoding in ("gzip", "x-gzip")
    if encoding in ("br", "deflate", "zstd", "compress"):
        raise RunError(f"{host} compresses its answer with {encoding}, although only gzip was offered.")
    spool.begin(int(length) if length.isdecimal() and not packed else 0)
    for chunk in _gunzipped(response.iter_raw(), host) if packed else response.iter_raw():
        spool.write(chunk)
    given = {condition: response.headers.get(name, "") for name, condition in _CONDITIONS.items()}
    spool.validators = {condition: value for condition, value in given.items() if value and value.isascii()}


def _gunzipped(chunks: Iterable[bytes], host: str) -> Iterator[bytes]:
    """httpx would unpack without bound, and take a body that was cut off for a whole one."""
    unpacker = zlib.decompressobj(wbits=31)
    try:
        for chunk in chunks:
            while chunk:
                if unpacker.eof:
                    unpacker = zlib.decompressobj(wbits=31)
                yield unpacker.decompress(chunk, 1 << 20)
                chunk = unpacker.unused_data or unpacker.unconsumed_tail
        yield unpacker.flush()
    except zlib.error:
        raise RunError(f"The compressed answer from {host} is damaged.") from None
    if not unpacker.eof:
        raise PassingError(f"The compressed answer from {host} was cut short.")
