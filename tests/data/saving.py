"""Saving the same rows in each of the forms that people keep tables in."""

import csv
import io
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

import openpyxl


def format_csv(rows, separator=",", end="\n"):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, lineterminator=end).writerows(rows)
    return stream.getvalue()


def write(name, content, encoding="utf-8"):
    Path(name).write_bytes(content.encode(encoding))
    return name


def write_xlsx(rows, name="t.xlsx", merged=(), edit=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([None if cell == "" else cell for cell in row])
    for cells in merged:
        book.active.merge_cells(cells)
    if edit:
        edit(book.active)
    book.save(name)
    return name


def write_ods(rows, name="t.ods", hidden=()):
    """A cell `(text, rows, columns)` is merged, and None is a cell that one covers."""

    def format_cell(value):
        if value is None:
            return "<table:covered-table-cell/>"
        value, *span = value if isinstance(value, tuple) else (value,)
        keys = 'table:number-rows-spanned="{}" table:number-columns-spanned="{}"'.format(
            *span or (1, 1)
        )
        if value != "":
            kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
            keys += f" office:value-type={kind}"
        shown = "" if value == "" else f"<text:p>{escape(str(value))}</text:p>"
        return f"<table:table-cell {keys}>{shown}</table:table-cell>"

    body = "".join(
        f'<table:table-row table:visibility="{"collapse" if i in hidden else "visible"}">'
        f"{''.join(map(format_cell, row))}</table:table-row>"
        for i, row in enumerate(rows, 1)
    )
    namespaces = " ".join(
        f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{prefix}:1.0"'
        for prefix in ("office", "table", "text")
    )
    with zipfile.ZipFile(name, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Sheet1">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return name


def write_zip(name, **members):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return name


def write_markdown(rows, name="t.md"):
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in rows]
    lines.insert(1, "|" + " :-- |" * len(rows[0]))
    return write(
        name, "# Notes\n\nSome prose, with a comma.\n\n" + "\n".join(lines) + "\n\nThe end.\n"
    )


def add_title(rows):
    width = len(rows[0])
    return [["Our rules", *[""] * (width - 1)], [""] * width, *rows, [""] * width]


def shift_cells(rows):
    return [[""] * (len(rows[0]) + 1), *(["", *row] for row in rows)]


FORMS = {
    "csv": lambda rows: write("t.csv", format_csv(rows)),
    "tsv from Excel": lambda rows: write("t.txt", format_csv(rows, "\t", "\r\n"), "utf-16"),
    "semicolons and a BOM": lambda rows: write("t.csv", format_csv(rows, ";", "\r\n"), "utf-8-sig"),
    "csv with a title": lambda rows: write("t.csv", format_csv(add_title(rows))),
    "csv from B2": lambda rows: write("t.csv", format_csv(shift_cells(rows))),
    "zip": lambda rows: write_zip(
        "t.zip", **{"d/t.csv": format_csv(rows), "__MACOSX/._t.csv": "x"}
    ),
    "xlsx": write_xlsx,
    "xlsx with a title": lambda rows: write_xlsx(add_title(shift_cells(rows))),
    "ods": lambda rows: write_ods(shift_cells(rows)),
    "markdown": write_markdown,
}
