"""What the page sends: small JSON bodies, and files. Each is cut off at its limit."""

import gzip
import re
import zipfile
import zlib
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from fitline.errors import FitlineError
from fitline.studio import limits
from fitline.studio.sources import File

T = TypeVar("T")

TOO_LARGE = f"An upload may be up to {limits.UPLOAD_BYTES / 1e6:g} MB. {limits.UPLOAD_REMEDY}"


class TooLargeError(FitlineError):
    pass


async def read_json(request: Request, kind: type[T]) -> T:
    message = f"A request may be up to {limits.REQUEST_BYTES / 1e6:g} MB. Send less."
    body = b"".join([chunk async for chunk in _chunks(request, limits.REQUEST_BYTES, message)])
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise FitlineError(f"The request makes no sense ({error}). Reload the page.") from None


async def read_file(request: Request) -> File:
    """The body is the file. Its name is only ever shown."""
    name = re.split(r"[/\\]", request.query_params.get("name", ""))[-1][-200:]
    file = File.blank(name or "table.csv", limits.UPLOAD_CELLS)
    with Path(file.path).open("wb") as copy:
        async for chunk in _chunks(request, limits.UPLOAD_BYTES, TOO_LARGE):
            copy.write(chunk)
    if await run_in_threadpool(_unpacked_bytes, file.path) > limits.UNPACKED_BYTES:
        raise TooLargeError(
            f"{file.name} unpacks to over {limits.UNPACKED_BYTES / 1e9:g} GB. "
            f"{limits.UPLOAD_REMEDY}"
        )
    return file


async def _chunks(request: Request, most: int, message: str) -> AsyncIterator[bytes]:
    if int(request.headers.get("content-length", 0)) > most:
        raise TooLargeError(message)
    async for chunk in request.stream():
        if (most := most - len(chunk)) < 0:
            raise TooLargeError(message)
        yield chunk


def _unpacked_bytes(path: str) -> int:
    """Counting stops at the limit. A damaged file is left for the reader to explain."""
    total = 0
    with suppress(OSError, EOFError, zlib.error), gzip.open(path) as stream:
        while total <= limits.UNPACKED_BYTES and (chunk := stream.read(1 << 22)):
            total += len(chunk)
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        total += sum(member.file_size for member in archive.infolist())
    return total
