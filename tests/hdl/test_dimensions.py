import pytest

from nvbrick.dimensions import Dimensions


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("deaf_time", 1, 0),
        ("longest_packet", 18, 19),
        ("number_bits", 7, 8),
        ("number_bits", 3, 2),
        ("run_marks", 22, 21),
        ("window_unit", 8, 12),
        ("least_reserve", 19, 18),
        ("mute_time", 2047, 2048),
        ("guard_time", 2049, 2048),
    ],
)
def test_values_that_do_not_work_together_are_refused(name, good, bad):
    assert getattr(Dimensions(**{name: good}), name) == good
    with pytest.raises(ValueError, match="break the rule that"):
        Dimensions(**{name: bad})
