"""`mariorl playground`."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from mariorl.cli import options as o
from mariorl.cli import terminal
from mariorl.errors import InputError

_PORT = 8642  # a browser keeps unsaved drawings by the port, so it is the same each time


def playground(
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help=f"Default: {_PORT}, or any that is free."),
    ] = None,
    no_browser: Annotated[bool, o.flag("--no-browser", "Only print the address.")] = False,
) -> None:
    """Open a page on which to draw a level, and watch an agent learn it."""
    import secrets
    import socket
    import threading
    import webbrowser

    from mariorl import files

    if not all(map(find_spec, ("starlette", "uvicorn", "websockets"))):
        raise InputError(
            "the playground needs a server: install mariorl with its [playground] extra"
        )
    files.make_folder(Path.cwd())
    try:
        listening = socket.create_server(("127.0.0.1", _PORT if port is None else port))
    except OSError as error:
        if port is not None:
            raise InputError(f"cannot use port {port} ({error.strerror}): name another") from None
        listening = socket.create_server(("127.0.0.1", 0))
    with listening, suppress(KeyboardInterrupt):
        token = secrets.token_hex(16)
        address = f"http://127.0.0.1:{listening.getsockname()[1]}/{token}/"
        print(f"The playground is at {address}\nCtrl-C saves any run, and closes it.", flush=True)
        if not no_browser:  # a browser for the terminal would not return
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        from mariorl.playground import server

        server.serve(listening, token, terminal.command)
