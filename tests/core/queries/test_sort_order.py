"""The packed sorts against Python's own."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ebbing.queries import sort_order
from ebbing.queries.sort_order import rows_by_bytes, rows_by_key

KEYS = st.one_of(
    st.lists(st.integers(-(2**55), 2**55) | st.integers(0, 2)).map(lambda keys: np.array(keys, np.int64)),
    st.lists(st.integers(0, 1_000)).map(lambda keys: np.array(keys, np.float64) / 1_000),
    st.lists(st.booleans()).map(lambda keys: np.array(keys, np.bool_)),
    st.lists(st.integers(0, 255)).map(lambda keys: np.array(keys, np.uint8)),
    st.lists(st.sampled_from([-(2**63), 0, 2**63 - 1])).map(lambda keys: np.array(keys, np.int64)),
)


@given(KEYS, st.booleans(), st.randoms())
def test_chosen_rows_are_in_order_with_ties_to_the_last(keys, descending, chance):
    chosen, before = np.array([chance.random() < 0.8 for _ in keys], np.bool_), keys.tolist()
    expected = sorted(np.flatnonzero(chosen)[::-1].tolist(), key=before.__getitem__, reverse=descending)
    assert rows_by_key(keys, chosen, descending=descending).tolist() == expected
    assert keys.tolist() == before


@pytest.mark.parametrize("count", [0, 1, 2, 129, 3_000])
@pytest.mark.parametrize("width", [8, 13, 48])
def test_texts_are_in_the_order_of_their_bytes(count, width, monkeypatch):
    monkeypatch.setattr(sort_order, "_BUCKET_ROWS", 50)
    letters = np.random.default_rng(count).choice(np.uint8([0, 97, 255]), (count, width), p=[0.03, 0.94, 0.03])
    texts = letters.view(f"S{width}").ravel()
    assert rows_by_bytes(texts).tolist() == sorted(range(count), key=texts.tolist().__getitem__)
