"""Saving receipts and reports. Qt sets the PDF, since it shapes every script and finds a font for it."""

import unicodedata
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPageLayout, QPageSize, QPainter, QPdfWriter, QTextDocument

from ebbing import Receipt
from ebbing.model.display import listed
from ebbing.model.errors import InvalidInputError
from ebbing.model.words import strings_in
from ebbing.service.files import check_output, write_output
from ebbing.service.receipts import Timestamp, receipt_page, save_timestamp

_DOTS_AN_INCH = 96  # so that the page's pixel sizes mean what they do in a browser
_FOOTER = 30


def save_receipt(receipt: Receipt, path: Path, stamp: Timestamp | None = None) -> list[Path]:
    """The signed JSON, its PDF and its timestamp, side by side."""
    files = paired_files(path)
    write_output(files[0], receipt.to_json())
    save_receipt_pdf(receipt, files[1])
    return [*files, save_timestamp(stamp, files[0])] if stamp else files


def save_receipt_pdf(receipt: Receipt, path: Path) -> None:
    save_pdf(receipt_page(receipt), path, receipt.document["reference"] or "Erasure receipt")


def font_warning(content: object) -> str:
    """Qt draws a box for a letter that no installed font has."""
    metrics = QFontMetrics(QFont())
    letters = {letter for text in strings_in(content) for letter in text if letter.isalpha()}
    if not (missing := sorted(letter for letter in letters if not metrics.inFontUcs4(ord(letter)))):
        return ""
    scripts = listed(sorted({unicodedata.name(letter, "unknown").split()[0] for letter in missing}))
    return f"No installed font has some letters ({scripts}), so a PDF shows boxes. Install one, or save it as .html."


def save_pdf(page: str, path: Path, footer: str, *, private: bool = False) -> None:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setResolution(_DOTS_AN_INCH)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF(20, 18, 20, 12), QPageLayout.Unit.Millimeter)
    writer.setCreator("Ebbing")
    width, height = writer.width(), writer.height() - _FOOTER

    document = QTextDocument()
    document.documentLayout().setPaintDevice(writer)
    document.setUseDesignMetrics(True)
    # Ligatures would stop a search of the PDF from finding words.
    plain = document.defaultFont()
    plain.setFeature(QFont.Tag("liga"), 0)
    document.setDefaultFont(plain)
    document.setHtml(page)
    document.setDocumentMargin(0)
    document.setPageSize(QSizeF(width, height))
    writer.setTitle(document.metaInformation(QTextDocument.MetaInformation.DocumentTitle))
    with QPainter(writer) as painter:
        for number in range(document.pageCount()):
            if number:
                writer.newPage()
            painter.save()
            painter.translate(0, -number * height)
            document.drawContents(painter, QRectF(0, number * height, width, height))
            painter.restore()
            painter.setFont(QFont(document.defaultFont().family(), 8))
            painter.setPen(QColor("#566070"))
            line = QRectF(0, height, width, _FOOTER)
            shown = painter.fontMetrics().elidedText(footer, Qt.TextElideMode.ElideRight, width * 3 // 4)
            painter.drawText(line, Qt.AlignmentFlag.AlignBottom, shown)
            right = Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight
            painter.drawText(line, right, f"Page {number + 1} of {document.pageCount()}")
    write_output(path, bytes(buffer.data().data()), private=private)


def paired_files(path: Path, beside: str = ".json") -> list[Path]:
    stem = path.with_suffix("") if path.suffix.lower() in (beside, ".pdf") else path
    files = [stem.with_name(f"{stem.name}{suffix}") for suffix in (beside, ".pdf")]
    for file in files:
        check_output(file)
        # The file dialog asks only about the name that was typed.
        if file.exists() and not path.exists():
            raise InvalidInputError(f"{file} already exists, and would be replaced too. Choose another name.")
    return files
