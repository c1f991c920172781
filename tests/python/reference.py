"""The right answers, from NumPy's stable sort."""

import numpy as np

KEY_TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]


def assert_same(actual, expected):
    """Bit for bit."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if actual.tobytes() != expected.tobytes():
        np.testing.assert_array_equal(actual, expected)
        raise AssertionError(f"the bits of {actual!r} and {expected!r} differ")


def ranks(x, descending=False, nans="last", signed_zeros=False):
    """Integers in the order that the options ask for, equal where keys tie."""
    missing = x != x
    plain = np.where(missing, np.zeros((), x.dtype), x)
    result = 2 * np.unique(plain.astype("f8") if x.dtype.kind == "f" else plain, return_inverse=True)[1].reshape(
        x.shape
    )
    if x.dtype.kind == "f" and signed_zeros:
        result -= (x == 0) & np.signbit(x)
    beyond = 2 * x.size + 2
    if nans == "by_sign" and x.dtype.kind == "f":
        magnitudes = np.unique(abs(x).view(f"u{x.itemsize}"), return_inverse=True)[1].reshape(x.shape)
        nan_ranks = np.where(np.signbit(x), -1, 1) * (beyond + magnitudes)
    else:
        nan_ranks = beyond if nans == "largest" or (nans == "last" and not descending) else -beyond
    result = np.where(missing, nan_ranks, result)
    return -result if descending else result


def stable_order(x, axis=-1, **order):
    return np.argsort(ranks(x, **order), axis=axis, kind="stable")


def take(x, order, axis=-1):
    return x.ravel()[order] if axis is None else np.take_along_axis(x, order, axis)


def segment_order(x, offsets):
    labels = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    return np.lexsort((x, labels))
