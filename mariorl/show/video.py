"""Writing frames as an MP4 or a GIF that plays at the game's own speed."""

import subprocess
import tempfile
from collections.abc import Iterable
from itertools import chain, count
from pathlib import Path
from typing import IO

import imageio_ffmpeg

from mariorl import files
from mariorl.errors import RunError
from mariorl.game.rom import FRAMES_PER_SECOND
from mariorl.nes.state import Array

SUFFIXES = (".mp4", ".gif")
_GIF_RATE = 25  # every second frame, which halves the file


def write(path: Path, frames: Iterable[Array], zoom: int = 1) -> None:
    """Encode RGB frames of one size, enlarged `zoom` times. The suffix picks the format."""
    rest = iter(frames)
    first = next(rest)
    is_gif = path.suffix.lower() == ".gif"
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{first.shape[1]}x{first.shape[0]}"]
    source += ["-r", str(FRAMES_PER_SECOND), "-i", "-"]
    scale = f"scale=iw*{zoom}:ih*{zoom}:flags=neighbor"
    if is_gif:
        palette = "split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none"
        encoding = ["-vf", f"fps={_GIF_RATE},{scale},{palette}", "-f", "gif"]
    else:
        encoding = ["-vf", f"{scale}:out_color_matrix=bt709", "-colorspace", "bt709"]
        encoding += ["-c:v", "libx264", "-preset", "veryfast", "-crf", "18", "-pix_fmt", "yuv420p"]
        encoding += ["-f", "matroska"]
    # The slow part writes to a file with no name, so that a kill leaves nothing behind.
    with files.replacing(path) as partial, tempfile.TemporaryFile(dir=path.parent) as encoded:
        raw = (frame.tobytes() for frame in chain([first], rest))
        _ffmpeg(path, [*source, *encoding, "-"], raw, encoded)
        encoded.seek(0)
        if is_gif:
            partial.write_bytes(encoded.read())
        else:  # ffmpeg can put an MP4's index first only in a file with a name
            remux = ["-i", "-", "-c", "copy", "-movflags", "+faststart", "-f", "mp4"]
            _ffmpeg(path, [*remux, f"file:{partial}"], [encoded.read()])


def _ffmpeg(
    path: Path, arguments: list[str], chunks: Iterable[bytes], stdout: IO[bytes] | None = None
) -> None:
    """Run ffmpeg with the chunks as its input. A failure is reported as one to write `path`.

    `imageio_ffmpeg.write_frames` would ignore ffmpeg's exit status and not capture its message.
    """
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-loglevel", "error", "-y", *arguments]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=stdout, stderr=pipe) as process:
        assert process.stdin
        try:
            for chunk in chunks:
                try:
                    process.stdin.write(chunk)
                except OSError:  # ffmpeg has ended: EPIPE, or EINVAL on Windows
                    break
        except BaseException:
            process.kill()
            raise
        finally:
            messages = process.communicate()[1].decode(errors="replace").strip().splitlines()
    if process.returncode:
        cause = messages[0] if messages else f"ffmpeg ended with status {process.returncode}"
        raise RunError(f"could not write {path}: {cause}")


def unused(folder: Path, stem: str, suffix: str) -> Path:
    """A name in the folder under which there is neither a video nor a tape."""
    stems = (stem if attempt == 1 else f"{stem}_{attempt}" for attempt in count(1))
    return next(
        folder / f"{name}{suffix}"
        for name in stems
        if not any((folder / f"{name}{taken}").exists() for taken in (suffix, ".json"))
    )
