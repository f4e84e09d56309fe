import pytest

from lzcres_cli.core.decode import decode, decode_document, is_garbled
from lzcres_cli.core.errors import UsageError

TEXT = "a: 1\nname: 待办清单\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_a_document_may_have_any_mark(encoding):
    assert decode_document("a.yml", TEXT.encode(encoding)) == TEXT


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize("encoding", ["gbk", "big5hkscs", "shift_jis"])
def test_no_encoding_is_guessed(mark, encoding):
    data = mark + "a: 1\nname: 中文\n".encode(encoding)
    with pytest.raises(UsageError, match=r"`a.yml` is not UTF-8: invalid byte 0x.. on line 2"):
        decode_document("a.yml", data)
    source, problem = decode("a.yml", data)
    assert is_garbled(source)
    assert source.position(problem.where.start) == (2, 7)


@pytest.mark.parametrize("encoding", ["UTF-16", "UTF-32"])
def test_a_file_for_a_box_is_rejected_with_the_encoding_that_its_mark_shows(encoding):
    source, problem = decode("a.yml", TEXT.encode(encoding))
    assert source.text == TEXT
    assert problem.message == f"The file is saved as {encoding}, not UTF-8."
