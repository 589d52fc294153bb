"""Reading Word documents, through python-docx."""

import zipfile
from pathlib import Path
from typing import NamedTuple

from prova.errors import InputError, first_line

MOST_BYTES = 200_000_000  # of XML, once unzipped


class WordDocument(NamedTuple):
    paragraphs: list[str]  # those outside the tables
    tables: list[list[list[str]]]  # the cells of each row of each


def read_docx(path: Path) -> WordDocument:
    """The body of a document, with its tracked changes accepted. Notes, comments, headers and footers are left out."""
    from docx import Document

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist() if part.filename.endswith(".xml")) > MOST_BYTES:
                raise InputError(f"{path} holds over {MOST_BYTES // 10**6} MB of text; save it as a .txt file")
        document = Document(str(path))
        for insertion in document.element.xpath("//w:p/w:ins | //w:p/w:moveTo | //w:p/w:smartTag"):
            for run in list(insertion):
                insertion.addprevious(run)
        tables = [[[cell.text for cell in row.cells] for row in table.rows] for table in document.tables]
        return WordDocument([line for one in document.paragraphs for line in one.text.splitlines()], tables)
    except (zipfile.BadZipFile, LookupError, ValueError, SyntaxError) as error:
        raise InputError(
            f"cannot read {path} as a Word document ({first_line(error)}); save it again as .docx, with no password"
        ) from None
