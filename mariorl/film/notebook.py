"""Videos that a notebook shows in place."""

import base64
import html
from pathlib import Path

MAX_EMBEDDED_BYTES = 20_000_000


class Videos(list[Path]):
    """A list of paths. As a cell's value, it is a player for each, as far as the limit allows."""

    def _repr_html_(self) -> str:
        parts, room = [], MAX_EMBEDDED_BYTES
        for path in self:
            parts.append(f"<p>{html.escape(str(path))}</p>")
            if (room := room - path.stat().st_size) < 0:
                parts.append("<p>It is too large to show here, so open that file.</p>")
                continue
            data = base64.b64encode(path.read_bytes()).decode()
            if path.suffix == ".gif":
                parts.append(f'<img src="data:image/gif;base64,{data}">')
            else:
                parts.append(
                    f'<video src="data:video/mp4;base64,{data}" width="512" controls></video>'
                )
        return "".join(parts)
