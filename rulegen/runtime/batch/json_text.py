"""Arrow's lists and structs as JSON text, which is how a delimited file holds them."""

from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulegen.data.cells.arrow import from_numpy, from_texts, get_null_mask, to_numpy
from rulegen.data.documents.unpacking import is_arrow_list
from rulegen.runtime.batch.arrays import build_list_array

_COMMA, _NULL, _MISSING = from_texts([", ", "null", None])
_encode_value = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode


def format_json_array(array: pa.Array) -> pa.Array:
    """Return each element of `array` as JSON. A null stays null."""
    if pa.types.is_null(array.type):
        return array.cast(pa.string())
    type, is_valid = array.type, ~get_null_mask(array)
    if is_arrow_list(type):
        lengths = np.where(is_valid, to_numpy(pc.list_value_length(array)), 0)
        items = pc.coalesce(format_json_array(pc.list_flatten(array)), _NULL)
        text = _join_parts("[", pc.binary_join(build_list_array(lengths, items), _COMMA), "]")
    elif pa.types.is_struct(type) and type.names:
        parts: list[Any] = []
        for index, name in enumerate(type.names):
            key = f"{', ' if index else '{'}{_encode_value(name).decode()}: "
            parts += key, pc.coalesce(format_json_array(array.field(index)), _NULL)
        text = _join_parts(*parts, "}")
    elif pa.types.is_integer(type) or pa.types.is_boolean(type) or pa.types.is_decimal(type):
        return array.cast(pa.string())
    elif pa.types.is_floating(type):
        text, is_valid = array.cast(pa.string()), is_valid & np.isfinite(to_numpy(array))
    else:
        return _encode_distinct(array)
    return pc.if_else(from_numpy(is_valid), text, _MISSING)


def _join_parts(*parts: Any) -> pa.Array:
    pieces = (from_texts([part])[0] if isinstance(part, str) else part for part in (*parts, ""))
    return pc.binary_join_element_wise(*pieces)


def _encode_distinct(array: pa.Array) -> pa.Array:
    """Return texts, dates, times and rarer types as JSON, with each distinct one encoded once."""
    type = array.type
    if pa.types.is_timestamp(type):
        array = pc.replace_substring(array.cast(pa.string()), " ", "T")
        array = pc.replace_substring_regex(array, r"\.0+($|[-+Z])", r"\1")
    elif pa.types.is_dictionary(type):
        return format_json_array(array.dictionary).take(array.indices)
    elif pa.types.is_temporal(type) or pa.types.is_string_view(type):
        array = array.cast(pa.string())
    if not pa.types.is_string(array.type) and not pa.types.is_large_string(array.type):
        values = array.to_pylist(maps_as_pydicts="lossy")
        return from_texts([None if x is None else _encode_value(x).decode() for x in values])
    distinct = array.dictionary_encode()
    texts = [_encode_value(text).decode() for text in distinct.dictionary.to_pylist()]
    return from_texts(texts).take(distinct.indices)
