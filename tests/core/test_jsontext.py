import copy

import pytest

from lzcres_cli.core import jsontext


@pytest.mark.parametrize("number", ["1.000000000000000001", "19.90", "1e400", "1E3", "-0.0", "0.1", "9" * 30])
def test_a_number_keeps_its_digits(number):
    text = f'{{"a":[{number},"{number}"],"名":{number}}}'
    assert jsontext.compact(copy.deepcopy(jsontext.loads(text))) == text


def test_an_exact_number_is_still_a_number():
    assert jsontext.loads("19.90") == 19.9
    assert jsontext.dumps(jsontext.loads("[19.90]"), indent=1) == "[\n 19.90\n]"
