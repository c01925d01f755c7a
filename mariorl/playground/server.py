"""Serving the page, and passing on what it asks for."""

import asyncio
import mimetypes
import secrets
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import uvicorn
from pydantic import ValidationError, validate_call
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket, WebSocketDisconnect

from mariorl.errors import InputError, RunError
from mariorl.learn import hardware
from mariorl.levels import generator, text
from mariorl.playground import drawing, places, runs
from mariorl.playground.guard import guarded
from mariorl.playground.streams import Controller, Crowd
from mariorl.progress import log

_PAGE = Path(__file__).with_name("page")
_MAX_BYTES = 4 * text.MAX_BYTES
_FILES_KEPT = 20


def _sentence(error: Exception) -> str:
    if isinstance(error, InputError | RunError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename or 'a file'}: {error.strerror}; check the folder and the disk"
    if isinstance(error, ValidationError):
        return f"{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg'].lower()}"
    log.error("The playground could not answer", exc_info=error)
    return "the playground failed at that, and its terminal says why"


class Playground:
    """All that one start of the playground holds."""

    def __init__(self, command: Callable[..., str]) -> None:
        """`command` writes some arguments out as a line to type."""
        self._command, self.runs = command, runs.Runs()
        self._files: dict[str, bytes] = {}
        # Numba's threads may not serve two callers at once. One thread also spares the trainer.
        self._games = ThreadPoolExecutor(1, initializer=hardware.use_threads, initargs=(1,))
        self._games.submit(drawing.try_generalist, text.write(generator.generate(0)))  # to warm up
        own = self.runs
        playing = drawing.check, drawing.try_generalist, drawing.brushes, own.scene
        others = (
            drawing.paste, drawing.open_file, drawing.generate, drawing.save, drawing.patch,
            own.overview, own.progress, own.train, own.resume, own.stop,
            runs.report, runs.agent, runs.clip,
        )  # fmt: skip
        self._actions: dict[str, Any] = {
            action.__name__: (validate_call(action), self._games if action in playing else None)
            for action in (*playing, *others)
        }

    async def act(self, request: Request) -> Response:
        """Call an action with a JSON object's values."""
        try:
            if not 0 < int(request.headers.get("content-length", 0)) <= _MAX_BYTES:
                raise InputError(
                    f"a level holds up to {text.MAX_BYTES:,} bytes: send a smaller one"
                )
            action, thread = self._actions[request.path_params["action"]]
            call = partial(action, **await request.json())
            answer = await asyncio.get_running_loop().run_in_executor(thread, call)
        except Exception as error:
            return JSONResponse({"error": _sentence(error)}, 400)
        if "command" in answer:
            answer["command"] = self._command(*answer["command"])
        if "file" in answer:
            key, (answer["name"], data) = secrets.token_hex(8), answer.pop("file")
            self._files = dict([*self._files.items(), (key, data)][-_FILES_KEPT:])
            answer["address"] = f"files/{key}{Path(answer['name']).suffix}"
        return JSONResponse(answer)

    async def file(self, request: Request) -> Response:
        """Something that an action has made."""
        name = Path(request.path_params["name"])
        if name.stem not in self._files:
            return PlainTextResponse("This file is no longer kept: make it again.", 404)
        kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
        return Response(self._files[name.stem], media_type=kind)

    async def stream(self, socket: WebSocket) -> None:
        """The first message says what to show, and each later one asks for a picture."""
        with suppress(WebSocketDisconnect):
            await socket.accept()
            asked = await socket.receive_json()
            thread = self._games if "run" in asked else None
            do = partial(asyncio.get_running_loop().run_in_executor, thread)
            try:
                source = await do(_source, asked)
                while True:
                    picture = await do(source.next, int(await socket.receive_text()))
                    kind = "text" if isinstance(picture, str) else "bytes"
                    await socket.send({"type": "websocket.send", kind: picture})
            except WebSocketDisconnect:
                raise
            except Exception as error:
                await socket.send_json({"error": _sentence(error)})


def _source(asked: dict[str, Any]) -> Crowd | Controller:
    if "run" not in asked:
        return Controller(drawing.level(asked["text"]))
    return Crowd(run := places.run(asked["run"]), runs.level_of(run, asked["level"]))


def serve(listening: socket.socket, token: str, command: Callable[..., str]) -> None:
    """Answer until a signal comes, and then save the runs that the page has started."""
    mimetypes.add_type("text/javascript", ".js")  # Windows's registry may say otherwise
    playground = Playground(command)
    routes = [
        Route("/api/{action}", playground.act, methods=["POST"]),
        Route("/files/{name}", playground.file),
        WebSocketRoute("/stream", playground.stream),
        Mount("/", StaticFiles(directory=_PAGE, html=True)),
    ]
    config = uvicorn.Config(
        guarded(Starlette(routes=[Mount(f"/{token}", routes=routes)]), token), lifespan="off",
        log_level="error", ws_per_message_deflate=False, ws_max_size=_MAX_BYTES,
        timeout_graceful_shutdown=2,
    )  # fmt: skip
    try:
        uvicorn.Server(config).run([listening])
    finally:
        playground.runs.trainers.close()
