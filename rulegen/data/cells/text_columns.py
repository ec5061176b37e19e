"""A batch of unquoted delimited text, whose columns the kernels read without importing Arrow."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from rulegen.kernels.text import TextBlock
lazy from rulegen.data.cells.arrow import from_string_buffers


class TextColumns(Sequence[Any]):
    """The columns of a batch that has no empty row. An item is made an Arrow array on demand."""

    def __init__(self, block: TextBlock, width: int) -> None:
        self.block, self._positions = block, range(width)
        self._get_array = cache(lambda position: from_string_buffers(*block.copy_column(position)))

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [*map(self._get_array, self._positions[index])]
        return self._get_array(self._positions[index])
