"""A result's methods, finding and tables as a Word file in APA style (7th edition)."""

import io
import re
import zipfile
from collections.abc import Sequence
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Pt

from doxa.framework.declarations import find_analysis
from doxa.report.archive import write_zip
from doxa.report.page import cited, printed_tables
from doxa.result import Result
from doxa.typeset.cells import NOT_XML, heading
from doxa.typeset.excerpts import Excerpt, FirstRows, all_rows
from doxa.typeset.html import template
from doxa.typeset.tables import Column

MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"

_SYMBOLS = r"(?:[tprzFMNn]|df|SD|SE|R(?=²)|d(?=′))"
# A statistic's symbol is in italics: in text before its value, and as a word of a heading.
_IN_TEXT = re.compile(rf"(?<![\w'’-])({_SYMBOLS})(?=[²′]?(?:\([\d.,]+\))? [=<>≤≥]|[²′])")
_IN_HEADING = re.compile(rf"(?<![\w'’-])({_SYMBOLS})(?=[²′ ]|$)")
# A journal and its volume, or else the title of a book or thesis.
_SOURCE = re.compile(r"(?<=[.?] )([^.?]+, \d+)(?=(?:\([^)]+\))?(?:, [\w–-]+)?\.(?: https\S+)?$)")
_TITLE = re.compile(r"(?<=\d\d\d\d\)\. )([^.]+)")
_TEXT_WIDTH_INCHES = 6.5


def report_docx(result: Result, first_rows: FirstRows | None = None) -> bytes:
    """`first_rows` are a stored result's, and save reading its tables whole."""
    document, title = _blank(), find_analysis(result.kind).title
    document.core_properties.title = title
    document.add_paragraph(title, "Heading 1")
    document.add_paragraph("Method", "Heading 1")
    _write(document.add_paragraph(style="Body Text"), result.methods)
    for note in result.notes:
        _write(document.add_paragraph(style="Body Text"), note)
    document.add_paragraph("Results", "Heading 1")
    for text in [result.finding, *result.warnings_on_trust]:
        _write(document.add_paragraph(style="Body Text"), text)
    if references := cited(result):
        document.add_paragraph("References", "Heading 1").paragraph_format.page_break_before = True
    for reference in references:
        italics = _SOURCE if _SOURCE.search(reference) else _TITLE
        _write(document.add_paragraph(style="Reference"), reference, italics)
    tables = printed_tables(result, first_rows or all_rows(result.tables))
    for number, table in enumerate(tables, 1):
        _add_table(document, number, table)
    return _saved(document)


def _blank() -> Any:
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    section, styles = document.sections[0], document.styles
    section.left_margin = section.right_margin = Inches(1)
    number = section.header.paragraphs[0]
    number.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    # python-docx has no call for a field, so the page's number is given as Word's XML.
    number.part.element[0].append(parse_xml(f'<w:fldSimple {nsdecls("w")} w:instr="PAGE"/>'))
    styles["Normal"].font.name, styles["Normal"].font.size = "Times New Roman", Pt(12)
    styles["Normal"].paragraph_format.line_spacing = 2
    for name in ("Normal", "Body Text"):
        styles[name].paragraph_format.space_after = 0
    styles["Body Text"].paragraph_format.first_line_indent = Inches(0.5)
    styles["Heading 1"].delete()
    added = {}
    for name in ("Heading 1", "Reference", "Table Name", "Table Number", "Table Note"):
        added[name] = styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH, builtin=name == "Heading 1")
        added[name].base_style = styles["Normal"]
    added["Heading 1"].font.bold = added["Heading 1"].paragraph_format.keep_with_next = True
    added["Heading 1"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER
    added["Reference"].paragraph_format.left_indent = Inches(0.5)
    added["Reference"].paragraph_format.first_line_indent = Inches(-0.5)
    for name, size in (("Table Name", 8), ("Table Number", 8), ("Table Note", 10)):
        added[name].font.size, layout = Pt(size), added[name].paragraph_format
        layout.line_spacing, layout.space_before, layout.space_after = 1, Pt(2), Pt(2)
    added["Table Number"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    return document


def _add_table(document: Any, number: int, table: Excerpt) -> None:
    label = document.add_paragraph()
    label.add_run(f"Table {number}").bold = True
    label.paragraph_format.page_break_before = True
    document.add_paragraph().add_run(heading(table.name)).italic = True
    for index, columns in enumerate(table.blocks):
        if index:
            continued = document.add_paragraph(f"Table {number} (continued)")
            continued.paragraph_format.keep_with_next = True
            continued.paragraph_format.space_before = Pt(12)
        document.element.body.sectPr.addprevious(parse_xml(_table_xml(columns)))
    note = document.add_paragraph(style="Table Note")
    note.add_run("Note. ").italic = True
    _write(note, f"{table.caption} {table.note}".strip())


def _table_xml(columns: Sequence[Column]) -> str:
    """From a template, since python-docx takes milliseconds for each cell."""
    total = sum(column.width for column in columns)
    inches = _TEXT_WIDTH_INCHES * min(1, total / 70)
    xml = template("table.xml", "doxa.report").render(
        columns=columns,
        widths=[round(1440 * inches * column.width / total) for column in columns],
        headings=[_IN_HEADING.split(column.heading) for column in columns],
    )
    return NOT_XML.sub("\ufffd", xml)


def _write(paragraph: Any, text: str, italics: re.Pattern[str] = _IN_TEXT) -> None:
    """What `italics` matches is set so. The marks around a parameter's name are dropped."""
    text = re.sub(r"`(\w+)`", r"\1", NOT_XML.sub("\ufffd", text))
    for index, part in enumerate(italics.split(text)):
        paragraph.add_run(part).italic = bool(index % 2) or None


def _saved(document: Any) -> bytes:
    """Zipped again without the time, so that one job is always the same bytes."""
    dated, undated = io.BytesIO(), io.BytesIO()
    document.save(dated)
    with zipfile.ZipFile(dated) as parts:
        write_zip(undated, [(name, parts.read(name)) for name in parts.namelist()], compresslevel=1)
    return undated.getvalue()
