"""A Model applied to whole columns and files."""

from typing import Literal

Invalid = Literal["error", "mark"]
