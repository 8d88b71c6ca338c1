"""Standard streams that discard their output once the reader of a pipe has exited."""

import io
import sys
from collections.abc import Buffer


class _PipeWriter(io.FileIO):
    def write(self, data: Buffer, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError, ConnectionResetError:
            return memoryview(data).nbytes


def ignore_closed_pipes() -> None:
    """Let the process continue when its output is piped into a program that exits, as `head` does.

    click and rich exit with 1 on a `BrokenPipeError`, which is the exit code of a regression.
    """
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None or stream is not getattr(sys, f"__{name}__") or stream.isatty():
            continue
        stream.flush()
        pipe_writer = _PipeWriter(stream.fileno(), "w", closefd=False)
        replacement = io.TextIOWrapper(
            io.BufferedWriter(pipe_writer),
            stream.encoding,
            stream.errors,
            line_buffering=stream.line_buffering or stream.write_through,
        )
        setattr(sys, name, replacement)
