"""The rules for a database's header, chains and pages. One bad page can make a player refuse all of it."""

from collections.abc import Iterator

from slipmat_formats.stick.layouts import Fields
from slipmat_formats.stick.pages import (
    DATA_FLAGS,
    DELETED_ROWS_FLAG,
    FILE_HEADER,
    FREE_INDEX_ENTRY,
    HEAP_BYTES,
    INDEX,
    INDEX_ENTRIES,
    INDEX_FLAGS,
    NO_PAGE,
    NO_SLOT,
    PAGE_BYTES,
    PAGE_HEADER,
    WRITTEN_AT_ONCE,
    Database,
    Page,
    directory_bytes,
)
from slipmat_formats.stick.rows import TABLE_COUNT, Table
from slipmat_formats.stick.verify.report import Breach, Report


def verify_pages(database: Database, name: str, table_count: int, report: Report) -> dict[int, list[Page]]:
    """Returns the data pages of each table whose chain can be followed."""
    report.check(name, _header(database, table_count))
    data_pages, is_main = {}, table_count == TABLE_COUNT
    for pointer in database.pointers:
        where = f"{name}, table {pointer['table']}"
        with report.reading(where, "chain"):
            index, *pages = database.chain(pointer)
            report.check(where, _chain(database, pointer, [index, *pages]))
            report.check(f"{where}, page {index.number}", _index_page(index, pages))
            for page in pages:
                report.check(f"{where}, page {page.number}", _data_page(page, is_main), "row-counts")
            data_pages[pointer["table"]] = pages
    return data_pages


def _header(database: Database, table_count: int) -> Iterator[Breach]:
    header = database.header
    yield from (("file-header", surprise) for surprise in FILE_HEADER.surprises(header))
    if header["state"] not in (1, 5):
        yield "file-header", f"The word at 0x10 is {header['state']}, and must be 1 or 5."
    if len(database.data) % PAGE_BYTES:
        yield "file-header", "The file ends in the middle of a page."
    if [pointer["table"] for pointer in database.pointers] != list(range(table_count)):
        yield "tables", f"It must list the tables 0 to {table_count - 1}, even those that are empty."
    empty_pages = [pointer["empty_page"] for pointer in database.pointers]
    if len(set(empty_pages)) < len(empty_pages):
        yield "empty-page", "Two tables would grow into the same page."


def _chain(database: Database, pointer: Fields, pages: list[Page]) -> Iterator[Breach]:
    empty_page = pointer["empty_page"]
    if (newest := max(page.header["sequence"] for page in pages)) >= database.header["sequence"]:
        yield "sequence", f"A page has the sequence {newest}, and the file's own must be above that."
    if pages[-1].header["next_page"] != empty_page:
        yield "chain-end", f"Its last page must lead to its empty page, {empty_page}."
    if empty_page >= database.header["next_unused_page"]:
        yield "empty-page", f"Its empty page, {empty_page}, must be below the file's next unused page."
    if any(database.data[empty_page * PAGE_BYTES : (empty_page + 1) * PAGE_BYTES]):
        yield "empty-page", f"It would grow into page {empty_page}, which is in use."


def _index_page(page: Page, data_pages: list[Page]) -> Iterator[Breach]:
    header, index = page.header, INDEX.read(page.data, PAGE_HEADER.size)
    found = header | {f"index's {name}": value for name, value in index.items()}
    wanted = {"flags": INDEX_FLAGS, "row_counts": 0, "free_bytes": 0, "used_bytes": 0, "index_capacity": INDEX_ENTRIES}
    wanted |= {
        "index's number": page.number,
        "index's first_data_page": data_pages[0].number if data_pages else NO_PAGE,
    }
    if not header["index_used"]:
        wanted |= {"last_write_rows": NO_SLOT, "last_write_slot": NO_SLOT}
        wanted |= {"index's entry_count": 0, "index's first_free_entry": NO_SLOT}
    for name, value in wanted.items():
        if found[name] != value:
            yield "index-page", f"The {name.replace('_', ' ')} is 0x{found[name]:X}, and must be 0x{value:X}."
    for surprise in (*PAGE_HEADER.surprises(header), *INDEX.surprises(index)):
        yield "index-page", surprise
    used, unused = index["entries"][: header["index_used"]], index["entries"][header["index_used"] :]
    if set(unused) - {FREE_INDEX_ENTRY}:
        yield "index-page", f"Every unused entry must be 0x{FREE_INDEX_ENTRY:X}."
    if {page.number for page in data_pages if page.header["flags"] & DELETED_ROWS_FLAG} - {
        entry >> 3 for entry in used
    }:
        yield "index-entries", "It does not name every page that holds deleted rows."


def _data_page(page: Page, is_main: bool) -> Iterator[Breach]:
    header, slots, count = page.header, page.slots(), page.slot_count
    present = sum(slot.present for slot in slots)
    if present != page.live_rows:
        yield "row-counts", f"It counts {page.live_rows} rows, and marks {present} as present."
    if header["flags"] != (flags := DATA_FLAGS | DELETED_ROWS_FLAG * (present < count)):
        yield "page-flags", f"Its flags are 0x{header['flags']:X}, and must be 0x{flags:X}."
    if header["used_bytes"] % 4 or any(slot.offset % 4 for slot in slots):
        yield "row-alignment", "Every row must start on a multiple of 4."
    if any(slot.present and slot.offset >= header["used_bytes"] for slot in slots):
        yield "used-bytes", "A row lies beyond the bytes that the page counts as used."
    if header["free_bytes"] != (free := HEAP_BYTES - header["used_bytes"] - directory_bytes(count)):
        yield "free-bytes", f"It counts {header['free_bytes']} free bytes, and has {free}."
    if present == count:
        yield from _last_write(page, is_main, {number for number, slot in enumerate(slots) if slot.last_written})


def _last_write(page: Page, is_main: bool, marked: set[int]) -> Iterator[Breach]:
    table, rows, first = page.header["table"], page.header["last_write_rows"], page.header["last_write_slot"]
    one_row, all_rows = rows == 1 and first < page.slot_count, (rows, first) == (page.slot_count, 0)
    # A category can be added later. The tables of `exportExt.pdb` have other meanings, and use both ways.
    if table == Table.CATEGORIES or not is_main:
        allowed = one_row or all_rows
    else:
        allowed = all_rows if table in WRITTEN_AT_ONCE else one_row
    if not allowed:
        yield "last-write", f"Its last write cannot have been of {rows} rows from slot {first}."
    elif marked != set(range(first, first + rows)):
        yield "last-write-mask", "Its last-write mask must mark exactly the rows of its last write."
