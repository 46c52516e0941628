import pytest

from icl_verify import InputError
from icl_verify.files import decoded

FILES = ["n,@\n1,2\n", "n,error\r\n1,2\r\n#@", '[[claim]]\nname = "@"\nholds = "x <= x"\n']
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize(
    ("encoding", "signs"),
    [(encoding, ["", "ε", "≤", "é", "µ", "ε ≤"]) for encoding in UNICODE]
    + [("cp1252", ["é", "µ", "€", "–", "é µ"])],
)
def test_a_short_file_is_read_as_it_was_written(file, encoding, signs):
    texts = [file.replace("@", sign) for sign in signs]
    assert [decoded(text.encode(encoding), "a.csv") for text in texts] == texts


@pytest.mark.parametrize("text", ["", "≤", "BMI,ε\n1,2\n", "# coding: cp1252\nε\n", "\x1b[0m≤\n"])
def test_valid_utf_8_is_taken_for_nothing_else(text):
    assert decoded(text.encode(), "a.csv") == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_end_of_a_long_file_can_tell_its_encoding(encoding):
    text = "n,error\n" + "1,2.5\n" * 100_000 + "é,1\n"
    assert decoded(text.encode(encoding), "a.csv") == text


@pytest.mark.parametrize("content", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"n,e\n1,\0\n", b"a\x81b\n"])
def test_what_is_not_text_is_refused(content):
    with pytest.raises(InputError, match="not a text file"):
        decoded(content, "a.csv")
