"""Streams a workbook of one sheet. openpyxl would finish the whole file before giving its first byte."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from html import escape
from itertools import chain
from zipfile import ZIP_DEFLATED, ZipFile

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from core.tables.rows import letter

MAX_CELL = 32_767  # UTF-16 units that a spreadsheet keeps in one cell
NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

OFFICE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
CONTENT_TYPE = f"{OFFICE}.sheet"
SCHEMAS = "http://schemas.openxmlformats.org"
MAIN, LINKS = f"{SCHEMAS}/spreadsheetml/2006/main", f"{SCHEMAS}/officeDocument/2006/relationships"
DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
GENERAL, TEXT, TITLE = range(3)  # the cell styles below
PARTS = {
    "[Content_Types].xml": (
        f'<Types xmlns="{SCHEMAS}/package/2006/content-types">'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        '<Default Extension="xml" ContentType="application/xml"/>'
        f'<Override PartName="/xl/workbook.xml" ContentType="{OFFICE}.sheet.main+xml"/>'
        f'<Override PartName="/xl/worksheets/sheet1.xml" ContentType="{OFFICE}.worksheet+xml"/>'
        f'<Override PartName="/xl/styles.xml" ContentType="{OFFICE}.styles+xml"/></Types>'
    ),
    "_rels/.rels": (
        f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">'
        f'<Relationship Id="rId1" Type="{LINKS}/officeDocument" Target="xl/workbook.xml"/></Relationships>'
    ),
    "xl/workbook.xml": (
        f'<workbook xmlns="{MAIN}" xmlns:r="{LINKS}"><bookViews><workbookView/></bookViews>'
        '<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>'
    ),
    "xl/_rels/workbook.xml.rels": (
        f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">'
        f'<Relationship Id="rId1" Type="{LINKS}/worksheet" Target="worksheets/sheet1.xml"/>'
        f'<Relationship Id="rId2" Type="{LINKS}/styles" Target="styles.xml"/></Relationships>'
    ),
    "xl/styles.xml": (
        f'<styleSheet xmlns="{MAIN}"><fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>'
        '<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>'
        '<fills count="2"><fill><patternFill patternType="none"/></fill>'
        '<fill><patternFill patternType="gray125"/></fill></fills>'
        '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>'
        '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
        '<cellXfs count="3"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>'
        '<xf numFmtId="49" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>'
        '<xf numFmtId="0" fontId="1" fillId="0" borderId="0" xfId="0" applyFont="1"/></cellXfs>'
        '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
    ),
}
FROZEN_TITLES = (
    '<sheetViews><sheetView workbookViewId="0">'
    '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
)

Value = str | int | float | bool


def xlsx_response(
    filename: str,
    header: Sequence[str],
    rows: Iterable[Sequence[Value]],
    *,
    text_columns: Collection[int] = (),
    huge: bool = False,
) -> StreamingHttpResponse:
    """Text is never a formula. What is later typed into `text_columns` stays text too.

    A sheet that may pass 2 GB must be called `huge`. Older spreadsheets cannot open such a file.
    """
    return StreamingHttpResponse(
        _zipped(_sheet(header, rows, text_columns), huge),
        content_type=CONTENT_TYPE,
        headers={"Content-Disposition": content_disposition_header(True, filename)},
    )


def fits_a_cell(text: str) -> bool:
    return len(text) <= MAX_CELL // 2 or len(text.encode("utf-16-le")) <= 2 * MAX_CELL


class _Outlet(list[bytes]):
    """What has been written and not yet sent. As it cannot seek, zipfile writes straight through."""

    def write(self, data: bytes) -> int:
        self.append(data)
        return len(data)

    def flush(self) -> None:
        pass

    def close(self) -> None:
        pass


def _zipped(sheet: Iterable[str], huge: bool) -> Iterator[bytes]:
    outlet = _Outlet()
    with ZipFile(outlet, "w", ZIP_DEFLATED) as archive:
        for name, xml in PARTS.items():
            archive.writestr(name, DECLARATION + xml)
        with archive.open("xl/worksheets/sheet1.xml", "w", force_zip64=huge) as member:
            for xml in sheet:
                member.write(xml.encode())
                if data := b"".join(outlet):
                    yield data
                outlet.clear()
    yield b"".join(outlet)


def _sheet(header: Sequence[str], rows: Iterable[Sequence[Value]], texts: Collection[int]) -> Iterator[str]:
    letters = list(map(letter, range(len(header))))
    columns = "".join(
        f'<col min="{at + 1}" max="{at + 1}" width="{min(max(len(title) + 3, 14), 40)}" customWidth="1" '
        f'style="{TEXT if at in texts else GENERAL}"/>'
        for at, title in enumerate(header)
    )
    yield f'{DECLARATION}<worksheet xmlns="{MAIN}">{FROZEN_TITLES}<cols>{columns}</cols><sheetData>'
    for number, row in enumerate(chain([header], rows), start=1):
        style = TITLE if number == 1 else TEXT
        cells = (_cell(f"{letters[at]}{number}", value, style) for at, value in enumerate(row) if value != "")
        yield f'<row r="{number}">{"".join(cells)}</row>'
    yield "</sheetData></worksheet>"


def _cell(place: str, value: Value, style: int) -> str:
    if isinstance(value, bool):
        return f'<c r="{place}" t="b"><v>{value:d}</v></c>'
    if not isinstance(value, str):
        return f'<c r="{place}"><v>{value!r}</v></c>'
    text = NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", escape(value, quote=False))
    # Excel shows a longer text as #### in a cell that is formatted as text.
    style = GENERAL if len(value) > 255 else style
    return f'<c r="{place}" s="{style}" t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'
