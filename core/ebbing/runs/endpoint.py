"""A model behind an OpenAI-compatible chat-completions endpoint."""

import json
import re
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from urllib.parse import SplitResult, quote

from ebbing.http_post import PRINTABLE, PostError, StatusError, checked_url, post
from ebbing.model.checks import checked_name
from ebbing.model.errors import InvalidInputError
from ebbing.runs.messages import ModelError

MAX_TIMEOUT = 86_400
_HINTS = {
    401: " Check the API key.",
    403: " Check the API key.",
    404: " Check the URL and the model's name.",
    429: " It is limiting requests.",
}
_BUSY = (429, 503)
_PAUSES = (0.5, 1.0, 2.0)  # before each further attempt, if the server names none
_UNFINISHED = {
    "length": "The model's reply was cut off at its token limit.",
    "content_filter": "The service's content filter withheld some or all of the reply.",
}
_AZURE_HOST = re.compile(r"\.(?:openai|cognitiveservices|services\.ai)\.azure\.(?:com|us|cn)$")
_COMPLETIONS = "/chat/completions"


class ChatEndpoint:
    """Call it with a prompt to get the reply. `timeout` is in seconds and bounds the whole call."""

    def __init__(self, url: str, model: str, *, api_key: str | None = None, timeout: float = 30.0) -> None:
        self._model = checked_name(model, "The model's name")
        self._url, *self._other_urls = _completions_urls(_checked_url(url), self._model)
        if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not 0 < timeout <= MAX_TIMEOUT:
            raise InvalidInputError(f"The timeout must be a number of seconds above 0 and up to {MAX_TIMEOUT:,}.")
        self._timeout = timeout
        self._headers = {"Content-Type": "application/json", "Accept": "application/json", "User-Agent": "ebbing"}
        if api_key is not None and api_key != "":
            # The HTTP library's own complaint about a header would quote the key.
            if not isinstance(api_key, str) or not PRINTABLE.fullmatch(api_key.strip()):
                raise InvalidInputError("The API key must be a string of printable ASCII characters without spaces.")
            self._headers |= _credentials(self._url, api_key.strip())

    def __repr__(self) -> str:
        # Some services take their key in the query.
        return f"ChatEndpoint({self._url._replace(query='').geturl()!r}, {self._model!r})"

    def __call__(self, prompt: str) -> str:
        request = {"model": self._model, "messages": [{"role": "user", "content": prompt}], "stream": False}
        body, started = json.dumps(request).encode(), time.monotonic()
        url, other_urls, pauses = self._url, list(self._other_urls), list(_PAUSES)
        while True:
            try:
                return _content(post(url, self._headers, body, self._timeout, time.monotonic() - started))
            except StatusError as error:
                said = f"{error}{_HINTS.get(error.status, '')}"
                if error.status == 404 and other_urls:
                    url = other_urls.pop()
                elif error.status in _BUSY and pauses:
                    usual, asked = pauses.pop(0), _seconds_until(error.retry_after)
                    pause = usual if asked is None else asked
                    if time.monotonic() + pause >= started + self._timeout:
                        raise ModelError(f"{said} Waiting {pause:.3g} s to try again would pass the timeout.") from None
                    time.sleep(pause)
                else:
                    raise ModelError(said) from None
            except PostError as error:
                raise ModelError(str(error)) from None


def _checked_url(url: str) -> SplitResult:
    parts = checked_url(url, "The endpoint's URL", "Pass the key as api_key instead.")
    return parts._replace(path=re.sub("/+", "/", parts.path).rstrip("/"))


def _completions_urls(base: SplitResult, model: str) -> list[SplitResult]:
    """Where to post, and where else if nothing is there."""
    if base.path.endswith(_COMPLETIONS):
        return [base]
    if base.path in ("", "/openai") and "api-version=" in base.query:
        paths = [f"/openai/deployments/{quote(model, safe='')}"]
    elif base.path in ("", "/openai") and _is_azure(base):
        paths = ["/openai/v1"]
    elif _is_azure(base) or re.search(r"/v\d\w*(?:/|$)", base.path):
        paths = [base.path]
    else:  # a path may be the API's base, as OpenAI's clients take it, or a proxy's prefix
        paths = [base.path, f"{base.path}/v1"] if base.path else ["/v1"]
    return [base._replace(path=path + _COMPLETIONS) for path in paths]


def _is_azure(url: SplitResult) -> bool:
    return "/openai/deployments/" in url.path or bool(_AZURE_HOST.search(url.hostname or ""))


def _credentials(url: SplitResult, key: str) -> dict[str, str]:
    # Azure takes a key in a header of its own, and an Entra token, which is a JWT, as others do.
    is_token = key.startswith("eyJ") and "." in key
    return {"api-key": key} if _is_azure(url) and not is_token else {"Authorization": f"Bearer {key}"}


def _seconds_until(retry_after: str) -> float | None:
    """The header holds a number of seconds or a date."""
    if re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", retry_after.strip()):
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(retry_after):
            return max(mktime_tz(date) - time.time(), 0)
    return None


def _content(body: bytes) -> str:
    try:
        reply = json.loads(body)
    except (ValueError, RecursionError):
        raise ModelError("The endpoint's response is not JSON.") from None
    match reply:
        case {"choices": [{"finish_reason": str(reason)}, *_]} if reason in _UNFINISHED:
            raise ModelError(_UNFINISHED[reason])
        case {"choices": [{"message": {"content": str(content)}}, *_]}:
            return content
        case {"choices": [{"message": {"content": list(parts)}}, *_]}:
            return "".join(part["text"] for part in parts if isinstance(part, dict) and type(part.get("text")) is str)
    raise ModelError("The endpoint's response is not a chat completion with text in it.")
