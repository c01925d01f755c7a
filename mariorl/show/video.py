"""Writing frames as an MP4 or a GIF that plays at the game's own speed."""

import subprocess
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

import imageio_ffmpeg

from mariorl import files
from mariorl.errors import RunError
from mariorl.nes.state import Array

FRAMES_PER_SECOND = 60
SUFFIXES = (".mp4", ".gif")
_GIF_RATE = 25  # a GIF's delays are whole hundredths of a second, so it cannot show 60


def write(path: Path, frames: Iterable[Array], zoom: int = 1) -> None:
    """Encode RGB frames of one size, each pixel made `zoom` wide. The suffix picks the format."""
    rest = iter(frames)
    first = next(rest)
    scale = f"scale=iw*{zoom}:ih*{zoom}:flags=neighbor"
    if path.suffix.lower() == ".gif":
        palette = "split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none"
        encoding = ["-vf", f"fps={_GIF_RATE},{scale},{palette}", "-f", "gif"]
    else:
        encoding = ["-vf", f"{scale}:out_color_matrix=bt709", "-colorspace", "bt709"]
        encoding += ["-c:v", "libx264", "-preset", "veryfast", "-crf", "18", "-pix_fmt", "yuv420p"]
        encoding += ["-movflags", "+faststart", "-f", "mp4"]
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-loglevel", "error", "-y", "-f", "rawvideo"]
    command += ["-pix_fmt", "rgb24", "-s", f"{first.shape[1]}x{first.shape[0]}"]
    command += ["-r", str(FRAMES_PER_SECOND), "-i", "-", *encoding]
    with files.replacing(path) as partial:
        pipe = subprocess.PIPE
        with subprocess.Popen([*command, f"file:{partial}"], stdin=pipe, stderr=pipe) as encoder:
            assert encoder.stdin
            with suppress(BrokenPipeError):  # the encoder's own message says why
                for frame in chain([first], rest):
                    encoder.stdin.write(frame.tobytes())
            complaint = encoder.communicate()[1].decode(errors="replace").strip()
        if encoder.returncode:
            raise RunError(f"could not write {path}: {complaint.partition(chr(10))[0]}")


def unused(folder: Path, stem: str, suffix: str) -> Path:
    """A name in the folder under which there is neither a video nor a tape."""
    stems = (stem if attempt == 1 else f"{stem}_{attempt}" for attempt in count(1))
    return next(
        folder / f"{name}{suffix}"
        for name in stems
        if not any((folder / f"{name}{taken}").exists() for taken in (suffix, ".json"))
    )
