"""Keeping other sites that are open in the same browser away from the playground."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # a tunnel may have any port
_HEADERS = {
    # Reports have their styles and pictures inside them.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; media-src 'self' data:; "
    "style-src 'self' 'unsafe-inline'; frame-ancestors 'none'; form-action 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def guarded(app: ASGIApp, token: str) -> ASGIApp:
    """Every address starts with the token. The host rules out DNS rebinding."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers, given = Headers(scope=scope), f"{scope['path']}/".split("/")[1]
        own = f"http://{headers.get('host', '')}"
        is_ours = _LOOPBACK.fullmatch(headers.get("host", "")) and headers.get("origin", own) == own
        answer = app
        if not (is_ours and secrets.compare_digest(given.encode(), token.encode())):
            text = (
                "This is not the playground's address: open the whole of the one that it printed."
            )
            answer = PlainTextResponse(text, 403) if scope["type"] == "http" else WebSocketClose()
        await answer(scope, receive, send_with_headers)

    return guard
