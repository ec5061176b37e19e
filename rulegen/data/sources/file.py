"""Opens a file, compressed or not, as bytes or as text with universal newlines."""

import codecs
import io
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple, cast
lazy import gzip
lazy import zipfile

from rulegen.data import limits
from rulegen.data.cells.scalars import quote
from rulegen.datatypes.formatting import format_truncated
from rulegen.errors import RulegenError, SourceLocation, suggest_match

ZIP = b"PK\x03\x04"
SAMPLE_LENGTH = 1 << 16
_MAX_UNCHECKED_SIZE = 100_000_000
"""How many bytes any zip may unpack to, however small it is."""
_IGNORED_MEMBERS = re.compile(r"/$|^__MACOSX/|(^|/)(\.DS_Store|Thumbs\.db)$")
_ENCODING_REMEDY = (
    "Save it as UTF-8, or set `encoding`: cp1252 for Western European Windows, "
    "cp932 for Japanese (Shift-JIS), gb18030 for simplified Chinese (GBK), cp950 for traditional "
    "Chinese (Big5), cp949 for Korean, and so on."
)


class File(NamedTuple):
    """A file's `path` on disk, and its `name` as the user gave it."""

    path: Path
    name: str

    @property
    def location(self) -> SourceLocation:
        return SourceLocation(self.name)

    @contextmanager
    def open_binary(self) -> Iterator[IO[bytes]]:
        """Open the file, unpacking it if it is gzipped or is the one file in a zip."""
        try:
            with self.path.open("rb") as stream:
                start = stream.peek(4)[:4]
                if start.startswith(b"\x1f\x8b"):
                    with gzip.GzipFile(fileobj=stream) as unpacked:
                        yield cast(IO[bytes], unpacked)
                elif start == ZIP:
                    with self._open_zip_member(stream) as member:
                        yield member
                else:
                    yield stream
        except (OSError, EOFError, zlib.error) as error:
            problem = f"cannot read the file: {getattr(error, 'strerror', None) or error}"
            remedy = "Check that it is a whole file, and that you may read it."
            raise RulegenError(problem, remedy, self.location) from None

    @contextmanager
    def _open_zip_member(self, stream: IO[bytes]) -> Iterator[IO[bytes]]:
        """Open the one file in a zip. A workbook is a zip too, and is left as it is."""
        try:
            archive = zipfile.ZipFile(stream)
            unpacked = sum(part.file_size for part in archive.infolist())
            if unpacked > _MAX_UNCHECKED_SIZE:
                limits.COMPRESSION_RATIO.check(unpacked // self.path.stat().st_size, self.location)
            names = [name for name in archive.namelist() if not _IGNORED_MEMBERS.search(name)]
            if not {"[Content_Types].xml", "content.xml"}.isdisjoint(names):
                stream.seek(0)
                yield stream
                return
            if len(names) != 1:
                contents = format_truncated([*map(quote, names)], 5) or "no file"
                problem = f"this zip holds {contents}, and rulegen reads a zip of one file"
                raise RulegenError(problem, "Unpack it, and name one.", self.location)
            if archive.getinfo(names[0]).flag_bits & 1:
                raise zipfile.BadZipFile("it has a password")
            with archive.open(names[0]) as member:
                yield member
        except (zipfile.BadZipFile, NotImplementedError) as error:
            problem = f"cannot read this as a zip or a workbook: {error}"
            raise RulegenError(problem, "Unpack it, or save it again.", self.location) from None

    def read_start(self, size: int) -> bytes:
        with self.open_binary() as stream:
            return stream.read(size)

    def read_sample(self, encoding: str | None = None) -> str:
        """Return the start of the text, to identify its format. Invalid bytes are replaced."""
        with self.open_text(encoding, errors="replace") as text:
            return text.read(SAMPLE_LENGTH)

    @contextmanager
    def open_text(
        self, encoding: str | None, remedy: str = _ENCODING_REMEDY, errors: str = "strict"
    ) -> Iterator[IO[str]]:
        """Open the file as text. A BOM decides its encoding, and nothing is ever guessed."""
        start = self.read_start(4)
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            encoding = "UTF-16"
        elif start.startswith(codecs.BOM_UTF8) or encoding is None:
            encoding = "utf-8-sig"
        try:
            with self.open_binary() as stream, io.TextIOWrapper(stream, encoding, errors) as text:
                yield text
        except UnicodeError:
            problem = f"this is not {encoding.replace('utf-8-sig', 'UTF-8')} text"
            raise RulegenError(problem, remedy, self._locate_decode_error(encoding)) from None

    def _locate_decode_error(self, encoding: str) -> SourceLocation:
        line = 1
        with (
            self.open_binary() as stream,
            io.TextIOWrapper(stream, encoding, "replace") as text,
            suppress(UnicodeError),
        ):
            while block := text.read(1 << 20):
                before, bad, _ = block.partition("\ufffd")
                line += before.count("\n")
                if bad:
                    break
        return SourceLocation(self.name, line)


def require_file(path: Path, location: SourceLocation | None = None) -> Path:
    """Return the path, or raise if there is no file there."""
    if os.path.isdir(path):
        raise RulegenError(f"{path} is a directory", "Name a file in it.", location)
    if not os.path.exists(path):
        siblings = []
        with suppress(OSError, ValueError):
            siblings = os.listdir(path.parent)
        hint = (
            "A path in a spec starts from the spec's directory." if location else "Check the path."
        )
        remedy = suggest_match(path.name, siblings) + hint
        raise RulegenError(f"there is no file {path}", remedy, location)
    return path
