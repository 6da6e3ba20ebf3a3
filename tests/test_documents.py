import re

from hypothesis import given
from hypothesis import strategies as st
from lsprotocol import types
from pygls.workspace import PositionCodec

from pmb_lsp.lsp.documents import Document, path_of

TEXT = st.text("ab \n\r\x0c\u2028é💸", max_size=12)
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def position_at(text, offset, encoding):
    *above, line = re.split("\r\n|\r|\n", text[:offset])
    codec, width = CODECS[encoding]
    return types.Position(len(above), len(line.encode(codec)) // width)


@given(TEXT, st.sampled_from(sorted(CODECS)), st.data())
def test_incremental_edits_give_the_editors_text(text, encoding, data):
    document = Document("file:///a", text, PositionCodec(encoding))
    for _ in range(4):
        offsets = st.sampled_from(
            [at for at in range(len(text) + 1) if text[max(at - 1, 0) : at + 1] != "\r\n" or at == 0]
        )
        start, end = sorted([data.draw(offsets), data.draw(offsets)])
        typed = data.draw(TEXT)
        place = types.Range(position_at(text, start, encoding), position_at(text, end, encoding))

        document.apply(types.TextDocumentContentChangePartial(range=place, text=typed))

        text = text[:start] + typed + text[end:]
        assert document.text == text


def test_a_position_past_the_end_means_the_end():
    document = Document("file:///a", "💸\r\nab", PositionCodec("utf-16"))

    assert [document.locate(types.Position(*at)) for at in [(0, 99), (9, 0)]] == [(0, 1), (1, 2)]


def test_both_spellings_of_a_drive_are_one_file():
    assert (
        path_of("file:///c%3A/work/a.py")
        == path_of("file:///C:/work/a.py")
        != path_of("file:///d:/work/a.py")
    )
