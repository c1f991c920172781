"""The columns of pandas, Polars and Arrow, as NumPy arrays of numbers that have their order, and back.

A library is reached only through `sys.modules`, once one of its columns has been seen.
"""

import importlib
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from lanesort._libraries import is_a

Host = npt.NDArray[Any]
Mask = npt.NDArray[np.bool_]

NAT = np.iinfo(np.int64).min
NUMBERS, CATEGORIES = "numbers", "categories"
TIMES, ZONED_TIMES, TIMES_OF_DAY = "times", "times with a zone", "times of day"


@dataclass
class Keys:
    """A column's elements as numbers, which are in the same order and tie where the elements do."""

    numbers: Host  # Any number stands where an element is missing.
    missing: Mask | None  # None if no element is.
    meaning: str = NUMBERS  # One of those above, or else the name of a type of periods.
    unit: str = ""  # Of times: NumPy's type for them. With a zone they count in UTC, and in a day from midnight.
    labels: Callable[[], list[Any]] = list  # Of categories: the label of each number.
    is_encoded: bool = False  # Whether they were read through a dictionary, which `from_numbers` does not make.

    @property
    def is_rebuilt(self) -> bool:
        """Whether `from_numbers` gives the column's own type back. If not, elements are gathered by position."""
        return self.meaning != CATEGORIES and not self.is_encoded

    def filled(self, value: int = 0) -> Host:
        return (
            self.numbers
            if self.missing is None
            else np.where(self.missing, self.numbers.dtype.type(value), self.numbers)
        )

    def times(self, name: str) -> Host:
        """With NaT where an element is missing."""
        ticks = self.filled().astype(np.int64, copy=False)
        if (ticks == NAT).any():
            raise ValueError(f"{name} has the least int64 as a time, which NumPy takes for NaT; cast it to int64")
        return (ticks if self.missing is None else np.where(self.missing, NAT, ticks)).view(self.unit)

    def require_complete(self, memory: object) -> None:
        """Setting missing values apart copies the column, which no limit on memory would cover."""
        if memory is not None and self.missing is not None:
            raise NotImplementedError("memory does not apply to a column with missing values; drop or fill them first")

    def require_addable(self, name: str) -> None:
        if self.meaning != NUMBERS and not (self.meaning == TIMES and np.dtype(self.unit).kind == "m"):
            held = "dates" if self.meaning == TIMES else self.meaning
            raise TypeError(f"{name} holds {held}, which cannot be added; convert it to numbers or durations first")

    def plain(self, name: str) -> Host:
        """As a NumPy array, or an error if that would lose a missing value or the meaning."""
        if self.meaning == TIMES:
            return self.times(name)
        if self.meaning != NUMBERS:
            raise TypeError(f"{name} holds {self.meaning}, which a plain array cannot; convert it to numbers first")
        if self.missing is not None:
            raise TypeError(f"{name} has missing values, which a plain array cannot; drop or fill them first")
        return self.numbers


class Column(ABC):
    narrows_numbers = False  # Whether a Python number takes the column's float type when the two are compared.

    def __init__(self, data: Any) -> None:
        self.data = data

    @abstractmethod
    def keys(self, name: str) -> Keys:
        """Raises `TypeError` if the column cannot be sorted."""

    @abstractmethod
    def take(self, positions: Host) -> Any:
        """A column of the same type, whatever that is."""

    @abstractmethod
    def from_numbers(self, numbers: Host, missing: Mask | None, same_type: bool) -> Any:
        """A column of this library. With `same_type` it undoes `keys`, for all but categories."""

    @abstractmethod
    def objects(self) -> list[Any]: ...

    @abstractmethod
    def joined(self, other: Any) -> Any:
        """These elements and then those of `other`, which is a column of the same library and type."""

    @property
    def dtype(self) -> Any:
        return self.data.dtype

    def only_element(self, column: Any) -> Any:
        """Of a column of this library."""
        return type(self)(column).objects()[0]


def no_keys(name: str, dtype: object, for_text: str | None) -> TypeError:
    if for_text:
        return TypeError(
            f"{name} holds text ({dtype}), which lanesort does not sort; make it categorical with {for_text}"
        )
    return TypeError(
        f"{name} holds {dtype}, and lanesort takes bools, integers and floats of up to 64 bits, times and categories; "
        "cast it to one of them"
    )


def mask_if_any(missing: Mask) -> Mask | None:
    return missing if missing.any() else None


class Arrow(Column):
    """An `Array` or a `ChunkedArray`. Its buffers are used, since `to_numpy` and `pyarrow.array` import pandas."""

    def keys(self, name: str) -> Keys:
        pa = sys.modules["pyarrow"]
        dtype = self.data.type
        if pa.types.is_dictionary(dtype):
            return self.dictionary_keys(name)
        meaning, unit = NUMBERS, ""
        if pa.types.is_timestamp(dtype):
            meaning, unit = ZONED_TIMES if dtype.tz else TIMES, f"M8[{dtype.unit}]"
        elif pa.types.is_date(dtype):
            meaning, unit = TIMES, "M8[D]" if dtype == pa.date32() else "M8[ms]"
        elif pa.types.is_duration(dtype):
            meaning, unit = TIMES, f"m8[{dtype.unit}]"
        elif pa.types.is_time(dtype):
            meaning, unit = TIMES_OF_DAY, f"m8[{dtype.unit}]"
        elif pa.types.is_null(dtype):
            return Arrow(self.data.cast(pa.int8())).keys(name)
        elif not (pa.types.is_boolean(dtype) or pa.types.is_integer(dtype) or pa.types.is_floating(dtype)):
            raise no_keys(name, dtype, "dictionary_encode()" if self.is_text(dtype) else None)
        array = self.in_one_chunk(name)
        missing = self.numbers_of(array.is_null()) if array.null_count else None
        return Keys(self.numbers_of(array), missing, meaning, unit)

    def dictionary_keys(self, name: str) -> Keys:
        """An ordered dictionary gives the order. In any other, the values do."""
        compute = importlib.import_module("pyarrow.compute")
        dtype = self.data.type
        if not dtype.ordered and not self.is_text(dtype.value_type):
            keys = Arrow(self.data.cast(dtype.value_type)).keys(name)
            keys.is_encoded = True
            return keys
        array = self.in_one_chunk(name)
        labels, codes = array.dictionary, Arrow(array.indices).keys(name)
        labels = self.without_views(labels)
        distinct = labels.drop_null().unique()  # A dictionary may repeat a value, and may hold nulls.
        if not dtype.ordered:
            distinct = distinct.take(compute.sort_indices(distinct))
        ranks = Arrow(compute.index_in(labels, distinct)).keys(name)
        if not len(distinct):
            return Keys(codes.numbers, mask_if_any(np.ones(len(array), bool)), CATEGORIES)
        positions, missing = codes.filled(), codes.missing
        if ranks.missing is not None:
            missing = mask_if_any(ranks.missing[positions] | (False if missing is None else missing))
        return Keys(ranks.numbers[positions], missing, CATEGORIES, labels=distinct.to_pylist)

    @staticmethod
    def is_text(dtype: Any) -> bool:
        return str(dtype) in {"string", "large_string", "string_view", "binary", "large_binary", "binary_view"}

    @staticmethod
    def without_views(data: Any) -> Any:
        """Views of text, which Polars gives, have few kernels."""
        pa = sys.modules["pyarrow"]
        large = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}.get(str(data.type))
        return data if large is None else data.cast(large)

    def in_one_chunk(self, name: str) -> Any:
        pa, data = sys.modules["pyarrow"], self.data
        if not isinstance(data, pa.ChunkedArray):
            return data
        if data.num_chunks <= 1:
            return data.chunk(0) if data.num_chunks else pa.nulls(0, data.type)
        if not pa.types.is_dictionary(data.type):
            return data.combine_chunks()
        first, *others = (each.dictionary for each in data.chunks)
        if data.type.ordered and not all(map(first.equals, others)):
            raise TypeError(f"the chunks of {name} have different ordered dictionaries; give them all the same one")
        with suppress(pa.ArrowInvalid):  # Arrow joins no dictionaries that hold nulls, or that outgrow their indices.
            return data.combine_chunks()
        chunks = [self.without_views(each.dictionary).take(each.indices) for each in data.chunks]
        array = pa.concat_arrays(chunks).dictionary_encode()
        with suppress(pa.ArrowInvalid):
            return array.cast(data.type)
        return array

    @staticmethod
    def numbers_of(array: Any) -> Host:
        pa = sys.modules["pyarrow"]
        if pa.types.is_boolean(array.type):  # Arrow packs them in bits.
            return Arrow.numbers_of(array.cast(pa.uint8())).view(bool)
        kind = "f" if pa.types.is_floating(array.type) else "u" if pa.types.is_unsigned_integer(array.type) else "i"
        dtype = np.dtype(f"{kind}{array.type.byte_width}")
        if not len(array):
            return np.empty(0, dtype)
        return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype.itemsize)

    @staticmethod
    def array_of(numbers: Host, missing: Mask | None) -> Any:
        pa = sys.modules["pyarrow"]
        validity = None if missing is None else pa.py_buffer(np.packbits(~missing, bitorder="little"))
        data = np.packbits(numbers, bitorder="little") if numbers.dtype == bool else np.ascontiguousarray(numbers)
        return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [validity, pa.py_buffer(data)])

    def take(self, positions: Host) -> Any:
        pa, data = sys.modules["pyarrow"], self.data
        if pa.types.is_dictionary(data.type) and isinstance(data, pa.ChunkedArray):
            data = pa.chunked_array([self.in_one_chunk("a column")])
        taken = self.without_views(data).take(self.array_of(positions, None))
        return taken if taken.type == data.type else taken.cast(data.type)

    def from_numbers(self, numbers: Host, missing: Mask | None, same_type: bool) -> Any:
        pa = sys.modules["pyarrow"]
        array = self.array_of(numbers, missing)
        if same_type:
            dtype = self.data.type
            dtype = dtype.value_type if pa.types.is_dictionary(dtype) else dtype
            array = pa.nulls(len(array)) if pa.types.is_null(dtype) else array.view(dtype)
        return pa.chunked_array([array]) if isinstance(self.data, pa.ChunkedArray) else array

    def objects(self) -> list[Any]:
        return list(self.data.to_pylist())

    def joined(self, other: Any) -> Any:
        chunks = [chunk for each in (self.data, other) for chunk in getattr(each, "chunks", [each])]
        both = sys.modules["pyarrow"].chunked_array(chunks, self.dtype)
        return both if hasattr(self.data, "chunks") else Arrow(both).in_one_chunk("x1 and x2")

    @property
    def dtype(self) -> Any:
        return self.data.type


class Polars(Column):
    """A `Series`."""

    narrows_numbers = True

    def keys(self, name: str) -> Keys:
        pl = sys.modules["polars"]
        series, dtype = self.data, self.data.dtype
        meaning, unit = NUMBERS, ""
        if dtype == pl.Categorical:  # Its order is that of its text, and its codes are in no order.
            series = series.cast(pl.Enum(series.drop_nulls().unique().cast(pl.String).sort()))
        if series.dtype == pl.Enum:
            meaning = CATEGORIES
        elif dtype == pl.Datetime:
            meaning, unit = ZONED_TIMES if dtype.time_zone else TIMES, f"M8[{dtype.time_unit}]"
        elif dtype == pl.Date:
            meaning, unit = TIMES, "M8[D]"
        elif dtype == pl.Duration:
            meaning, unit = TIMES, f"m8[{dtype.time_unit}]"
        elif dtype == pl.Time:
            meaning, unit = TIMES_OF_DAY, "m8[ns]"
        elif dtype == pl.Null:
            series = series.cast(pl.Int8)
        elif not (dtype == pl.Boolean or dtype.is_float() or (dtype.is_integer() and "128" not in str(dtype))):
            raise no_keys(name, dtype, "cast(polars.Categorical)" if dtype == pl.String else None)
        physical = series.to_physical()
        missing = physical.is_null().to_numpy() if physical.null_count() else None
        keys = Keys(
            (physical if missing is None else physical.fill_null(strategy="zero")).to_numpy(), missing, meaning, unit
        )
        if meaning == CATEGORIES:
            keys.labels = series.dtype.categories.to_list
        return keys

    def take(self, positions: Host) -> Any:
        return self.data.gather(positions)

    def from_numbers(self, numbers: Host, missing: Mask | None, same_type: bool) -> Any:
        pl = sys.modules["polars"]
        series = pl.Series(self.data.name, numbers)
        if missing is not None:
            series = series.set(pl.Series(missing), None)
        return series.cast(self.data.dtype) if same_type else series

    def objects(self) -> list[Any]:
        return list(self.data.to_list())

    def joined(self, other: Any) -> Any:
        return sys.modules["polars"].concat([self.data, other])


class Pandas(Column):
    """An `ExtensionArray`. A result is one too, since a `Series` would be aligned by its index when it is assigned."""

    def keys(self, name: str) -> Keys:
        pd = sys.modules["pandas"]
        array, dtype = self.data, self.data.dtype
        if isinstance(dtype, pd.ArrowDtype) and not Arrow.is_text(dtype.pyarrow_dtype):
            return self.as_arrow().keys(name)
        missing = mask_if_any(np.asarray(array.isna()))
        if isinstance(dtype, pd.CategoricalDtype):  # pandas sorts by the categories' order, `ordered` or not.
            return Keys(array.codes, missing, CATEGORIES, labels=dtype.categories.tolist)
        if isinstance(dtype, pd.DatetimeTZDtype):
            return Keys(array.asi8, missing, ZONED_TIMES, f"M8[{dtype.unit}]")
        if isinstance(dtype, pd.PeriodDtype):
            return Keys(array.asi8, missing, str(dtype))
        if isinstance(array, (pd.arrays.BooleanArray, pd.arrays.IntegerArray, pd.arrays.FloatingArray)):
            return Keys(array.to_numpy(dtype.numpy_dtype, na_value=dtype.type(0)), missing)
        is_text = isinstance(dtype, (pd.StringDtype, pd.ArrowDtype))
        raise no_keys(name, dtype, "astype('category')" if is_text else None)

    def as_arrow(self) -> Arrow:
        return Arrow(self.data.__arrow_array__())

    def take(self, positions: Host) -> Any:
        pd = sys.modules["pandas"]
        if isinstance(self.data.dtype, pd.ArrowDtype):
            return pd.arrays.ArrowExtensionArray(self.as_arrow().take(positions))
        return self.data.take(positions)

    def from_numbers(self, numbers: Host, missing: Mask | None, same_type: bool) -> Any:
        pd = sys.modules["pandas"]
        dtype = self.data.dtype
        if isinstance(dtype, pd.ArrowDtype):
            return pd.arrays.ArrowExtensionArray(self.as_arrow().from_numbers(numbers, missing, same_type))
        if isinstance(dtype, (pd.DatetimeTZDtype, pd.PeriodDtype)):
            ticks = Keys(numbers, missing).filled(NAT)
            if isinstance(dtype, pd.PeriodDtype):
                return pd.arrays.PeriodArray(ticks, dtype=dtype)
            return pd.array(ticks.view(f"M8[{dtype.unit}]")).tz_localize("UTC").tz_convert(dtype.tz)
        masked = {"b": pd.arrays.BooleanArray, "f": pd.arrays.FloatingArray}.get(
            numbers.dtype.kind, pd.arrays.IntegerArray
        )
        return masked(numbers, np.zeros(len(numbers), bool) if missing is None else missing.copy())

    def objects(self) -> list[Any]:
        return list(self.data.tolist())

    def joined(self, other: Any) -> Any:
        pd = sys.modules["pandas"]
        if isinstance(self.dtype, pd.CategoricalDtype) and not self.dtype.categories.equals(other.categories):
            raise TypeError("x1 and x2 have their categories in different orders; give them the same categories")
        return pd.concat([pd.Series(self.data), pd.Series(other)]).array


class Times(Column):
    """NumPy's times, of any shape, for the calls that treat NaT as they do a missing value."""

    def keys(self, name: str) -> Keys:
        native = self.data.astype(self.dtype.newbyteorder("="), copy=False)
        return Keys(native.view(np.int64), mask_if_any(np.asarray(np.isnat(native))), TIMES, native.dtype.str)

    def take(self, positions: Host) -> Any:
        return self.data.ravel()[positions]

    def from_numbers(self, numbers: Host, missing: Mask | None, same_type: bool) -> Any:
        return Keys(numbers, missing).filled(NAT).view(self.dtype.newbyteorder("=")).astype(self.dtype, copy=False)

    def objects(self) -> list[Any]:
        return list(self.data.flat)

    def joined(self, other: Any) -> Any:
        return np.concatenate([self.data, other])


def column_of(x: Any) -> Column | None:
    """None if `x` is not a column, or is a pandas column with a plain NumPy dtype."""
    if is_a(x, "pyarrow", "Array", "ChunkedArray"):
        return Arrow(x)
    if is_a(x, "polars", "Series"):
        return Polars(x)
    if is_a(x, "pandas", "Series", "Index") and not isinstance(x.dtype, np.dtype):
        x = x.array
    if not is_a(x, "pandas.api.extensions", "ExtensionArray") or isinstance(x.dtype, np.dtype):
        return None
    arrays = sys.modules["pandas"].arrays
    if type(x) is arrays.NumpyExtensionArray or (
        type(x) is arrays.SparseArray and np.asarray(x).dtype == x.dtype.subtype
    ):
        return None
    return Pandas(x)


def columns_of_table(table: Any) -> list[Any]:
    if is_a(table, "pandas", "DataFrame"):
        return [column for _, column in table.items()]
    return list(table.get_columns() if is_a(table, "polars", "DataFrame") else table.columns)
