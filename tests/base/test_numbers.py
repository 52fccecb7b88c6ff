import pytest

from shapebeam.base.numbers import parse_number


@pytest.mark.parametrize("text", ["1234.5", "1234,5", "1,234.5", "1.234,5", "1 234,50", "1'234.5", " +1.2345e3 "])
def test_a_number_is_read_however_it_is_written(text):
    assert parse_number(text) == 1234.5


@pytest.mark.parametrize("text", ["", "nan", "12 13", "1.2.3", "5 cm"])
def test_other_text_is_no_number(text):
    assert parse_number(text) is None


def test_a_comma_that_may_mean_either_is_refused():
    with pytest.raises(ValueError, match="thousands"):
        parse_number("1,234")
