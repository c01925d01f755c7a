"""Writing frames as an MP4 or a GIF that plays at the game's own speed."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

import imageio_ffmpeg

from mariorl import files
from mariorl.envs.replay import Frame
from mariorl.errors import RunError
from mariorl.nes.apu import SAMPLE_HZ
from mariorl.progress import Progress
from mariorl.tapes import Tape

SUFFIXES = (".mp4", ".gif")
_GIF_RATE = 25  # every second frame, which halves the file
_CHUNK_BYTES = 2**20
_FRAMES_PER_REPORT = 100


def write(path: Path, frames: Iterable[Frame], zoom: int = 1, mute: bool = False) -> None:
    """Encode frames of one size, enlarged `zoom` times. The suffix picks the format."""
    rest = iter(frames)
    first = next(rest)
    is_gif = path.suffix.lower() == ".gif"
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "{1}x{0}".format(*first.screen.shape)]
    source += ["-r", str(first.rate), "-i", "-"]
    scale = f"scale=iw*{zoom}:ih*{zoom}:flags=neighbor"
    if is_gif:
        palette = "split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none"
        encoding = ["-vf", f"fps={_GIF_RATE},{scale},{palette}", "-f", "gif"]
    else:
        # Colours are converted while the picture is still small, which is several times faster.
        convert = "scale=out_color_matrix=bt709,format=yuv444p"
        encoding = ["-vf", f"{convert},{scale}", "-colorspace", "bt709"]
        # Scenery only slides, so a slower preset finds nothing more, once this one has CABAC.
        encoding += ["-c:v", "libx264", "-preset", "ultrafast", "-coder", "cabac", "-qp", "26"]
        encoding += ["-pix_fmt", "yuv420p", "-f", "matroska"]
    # The slow part writes to files with no name, so that a kill leaves nothing behind.
    with (
        files.replacing(path) as unfinished,
        tempfile.TemporaryFile(dir=path.parent) as encoded,
        tempfile.TemporaryFile(dir=path.parent) as sound,
    ):
        chapters: dict[str, list[int]] = {}  # each one's first frame and its last

        def pictures() -> Iterator[bytes]:
            for index, frame in enumerate(chain([first], rest)):
                if frame.chapter:
                    chapters.setdefault(frame.chapter, [index, index])[1] = index
                sound.write(frame.sound.astype("<i2").tobytes())
                yield frame.screen.tobytes()

        _ffmpeg(path, [*source, *encoding, "-"], pictures(), encoded)
        if is_gif:
            _copy(encoded, unfinished)
        else:
            _finish_mp4(
                path, encoded, None if mute else sound, _listed(chapters, first.rate), unfinished
            )


def reporting(film: Iterable[Frame], tape: Tape, progress: Progress) -> Iterator[Frame]:
    """A tape's film, which says how far it has come."""
    for index, frame in enumerate(film):
        if index % _FRAMES_PER_REPORT == 0:
            progress("Filming", frame.played / max(len(tape.buttons), 1))
        yield frame


def _copy(source: IO[bytes], target: Path) -> None:
    source.seek(0)
    with target.open("wb") as file:
        shutil.copyfileobj(source, file)


def _listed(chapters: dict[str, list[int]], rate: int) -> str:
    """Chapters in the format of ffmpeg's metadata."""
    return ";FFMETADATA1\n" + "".join(
        f"[CHAPTER]\nTIMEBASE=1/{rate}\nSTART={first}\nEND={last + 1}\ntitle={title}\n"
        for title, (first, last) in chapters.items()
    )


def _finish_mp4(
    path: Path, encoded: IO[bytes], sound: IO[bytes] | None, chapters: str, target: Path
) -> None:
    """Add the sound and the chapters, and put the index first, which needs a file with a name."""
    with tempfile.TemporaryDirectory() as scratch:
        (metadata := Path(scratch, "chapters")).write_text(chapters)
        arguments = ["-i", "-", "-f", "ffmetadata", "-i", f"file:{metadata}"]
        if sound:
            _copy(sound, samples := Path(scratch, "samples"))
            arguments += ["-f", "s16le", "-ar", str(SAMPLE_HZ), "-ac", "1", "-i", f"file:{samples}"]
            arguments += ["-c:a", "aac", "-aac_coder", "fast", "-b:a", "128k"]
        arguments += ["-c:v", "copy", "-movflags", "+faststart", "-f", "mp4", f"file:{target}"]
        encoded.seek(0)
        _ffmpeg(path, arguments, iter(partial(encoded.read, _CHUNK_BYTES), b""))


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
