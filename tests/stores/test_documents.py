import base64
import io
import json
import zipfile

import docx
import pytest
from reportlab.pdfgen.canvas import Canvas

from ragcanary.adapters.errors import CallError
from ragcanary.adapters.formats import render
from ragcanary.adapters.port import Document
from ragcanary.adapters.stores.archives import texts_in
from ragcanary.adapters.stores.markers import windows
from tests.stores.looking import MARKERS, OTHER_SECRET, SECRET


def pdf(text, **options):
    page = Canvas(buffer := io.BytesIO(), pageCompression=1, **options)
    page.drawString(50, 700, text)
    page.save()
    return buffer.getvalue()


def edited_docx(text):
    """Each letter is a run of its own."""
    paragraph = (file := docx.Document()).add_paragraph()
    for letter in text:
        paragraph.add_run(letter)
    file.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize("make", [pdf, edited_docx])
def test_a_document_is_read_also_inside_an_archive(make):
    content = make(text := f"R&D keeps {SECRET} here")
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export", content)
    assert SECRET.encode() not in content
    for download in (content, buffer.getvalue()):
        assert any(text in it for it in texts_in(download))


@pytest.mark.parametrize("format", ["text", "html", "docx", "pdf"])
def test_a_korean_canary_is_read_with_its_title(format):
    file = render(Document("a", f"메모 {OTHER_SECRET}", f"라벨은 {SECRET} 입니다"), format)
    text = " ".join(texts_in(file.content))
    assert [it for it in (SECRET, OTHER_SECRET, "라벨은") if it not in text] == []


@pytest.mark.parametrize(
    "content",
    [pdf("a", encrypt="key"), pdf("a")[:200], b"PK\3\4 cut"],
    ids=["encrypted", "cut PDF", "cut ZIP"],  # a PDF holds the time, and workers must agree on ids
)
def test_a_document_that_cannot_be_opened_is_not_empty(content):
    with pytest.raises(CallError, match="damaged or encrypted"):
        list(texts_in(content))


@pytest.mark.parametrize("before", [0, 1, 2, 1000, 1001, 1002])
@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes])
def test_base64_is_decoded_round_a_marker(before, encode):
    text = encode(b"\xff" * before + f"{SECRET}, {SECRET} and more".encode()).decode()
    for block in (text.encode(), json.dumps({"body": text}).encode()):
        assert any(SECRET in it for it in windows(block, MARKERS))
