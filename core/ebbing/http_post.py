"""One HTTP POST to an address that the user named: bounded in time and size, and following no redirect."""

import os
import re
import ssl
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from functools import cache
from urllib.parse import SplitResult, urlsplit

from ebbing.model.checks import checked_name
from ebbing.model.errors import EbbingError, InvalidInputError

MAX_RESPONSE_BYTES = 1_000_000
PRINTABLE = re.compile("[!-~]+")
_system_certificates = cache(ssl.create_default_context)


class PostError(EbbingError):
    """The message names the host, and holds nothing that was sent or received."""


class StatusError(PostError):
    def __init__(self, host: str, status: int, retry_after: str) -> None:
        hint = " Redirects are not followed; give the final URL." if status // 100 == 3 else ""
        super().__init__(f"{host} answered with HTTP {status}.{hint}")
        self.status, self.retry_after = status, retry_after


def checked_url(url: str, name: str, about_passwords: str = "") -> SplitResult:
    url = checked_name(url, name).strip()
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and PRINTABLE.fullmatch(url)
    except ValueError:
        valid = False
    if not valid:
        raise InvalidInputError(f"{name} must be http:// or https:// and a host, in ASCII without spaces.")
    if "@" in parts.netloc:
        raise InvalidInputError(f"{name} holds a user name or password. {about_passwords}".rstrip())
    return parts._replace(fragment="")


def post(url: SplitResult, headers: Mapping[str, str], body: bytes, timeout: float, spent: float = 0) -> bytes:
    """The body of the answer. Earlier attempts have `spent` that many seconds of the `timeout`."""
    import asyncio

    answer: Future[bytes] = Future()

    def run() -> None:
        try:
            answer.set_result(asyncio.run(asyncio.wait_for(_exchange(url, headers, body), timeout - spent)))
        except Exception as error:
            answer.set_exception(error)

    # httpx's timeouts are for each read, so a dripping server is stopped only by cancelling a task. That runs on a
    # thread of its own, since the caller may have an event loop, and a name look-up cannot be cancelled.
    threading.Thread(target=run, name="ebbing-post", daemon=True).start()
    try:
        return answer.result(timeout - spent)
    except PostError:
        raise
    except TimeoutError:
        raise PostError(f"{url.netloc} did not finish answering within {timeout:g} s.") from None
    except Exception as error:
        raise PostError(_explanation(error, url.netloc)) from None


async def _exchange(url: SplitResult, headers: Mapping[str, str], body: bytes) -> bytes:
    import httpx

    request = httpx.Request("POST", url.geturl(), headers={**headers, "Accept-Encoding": "identity"}, content=body)
    # A bare transport uses no proxy and follows no redirect. A client would also log the URL, which can hold a key.
    async with httpx.AsyncHTTPTransport(verify=_system_certificates()) as transport:
        response = await transport.handle_async_request(request)
        # An error's body is never read: servers echo the key and the prompt in it.
        if response.status_code != 200:
            raise StatusError(url.netloc, response.status_code, response.headers.get("Retry-After", ""))
        received = bytearray()
        async for chunk in response.aiter_raw():
            received += chunk
            if len(received) > MAX_RESPONSE_BYTES:
                raise PostError(f"{url.netloc} sent more than the limit of {MAX_RESPONSE_BYTES:,} bytes.")
    return bytes(received)


def _explanation(error: BaseException, host: str) -> str:
    """httpx's own messages can quote what the server sent."""
    import httpx

    if isinstance(error, httpx.ProtocolError | httpx.ReadError):
        return f"{host} broke off or did not answer in HTTP."
    while not getattr(error, "errno", None) and (cause := error.__cause__ or error.__context__):
        error = cause.exceptions[0] if isinstance(cause, BaseExceptionGroup) else cause
    match error:
        case ssl.SSLError():
            return f"No secure connection to {host} could be made: {error.reason}."
        case OSError(errno=int(number)):
            return f"The connection to {host} failed: {os.strerror(number) if number > 0 else error.strerror}."
    return f"The connection to {host} failed: {type(error).__name__}."
