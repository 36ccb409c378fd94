import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays

from prnuloc import Hints, identify
from prnuloc.errors import PhotoError, SettingsError


@given(arrays(bool, (3, 5)))
def test_hints_survive_json(mask):
    hints = Hints(transform=[[1, 0, 3], [0, 1, -2]], leave_out=mask)
    again = Hints.from_dict(json.loads(json.dumps(hints.to_dict())))
    np.testing.assert_array_equal(again.leave_out, mask)
    np.testing.assert_array_equal(again.transform, hints.transform)


@pytest.mark.parametrize(
    "given_",
    [
        {"corners": [1, 2, 3]},
        {"corners": "left"},
        {"corners": [0, 0, 0, 99, 99, 99, 99, 0]},
        {"corners": [0, 0, 9, 0, 9, 9, 0, 9]},
        {"transform": np.zeros(6)},
        {"transform": [np.nan] * 9},
        {"transform": [1, 0, 1, 0, 1, 0, 1, 0, 1]},
        {"transform": np.eye(3), "corners": [0, 0, 99, 0, 99, 99, 0, 99]},
        {"leave_out": np.zeros(4)},
    ],
)
def test_nonsense_is_refused(given_):
    with pytest.raises(SettingsError):
        Hints(**given_)


def test_hints_must_suit_the_photo(own, model):
    for hints in (Hints(leave_out=np.zeros((9, 9))), Hints(corners=[0, 0, 9e4, 0, 9e4, 9e4, 0, 9e4])):
        with pytest.raises(PhotoError, match="320 x 240"):
            identify(own.photo(), model, hints=hints)
    assert not identify(own.photo(), model, hints=Hints(leave_out=np.ones((240, 320)))).matched
    assert not identify(own.photo(), model, hints=Hints(transform=[1, 0, 9e4, 0, 1, 0]), search="none").flags
