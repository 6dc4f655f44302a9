"""The pages of `export.pdb`. Page 0 lists the tables, and each table is a chain: one index page, then its data."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, pairwise
from typing import NamedTuple

from construct import Array, Bytes, Default, Int8ul, Int16ul, Int24ul, Int32ul

from slipmat_formats.stick.layouts import Damaged, Fields, Layout
from slipmat_formats.stick.rows import TABLE_COUNT, Table, read_row, write_row

PAGE_BYTES = 4096
DATA_FLAGS, DELETED_ROWS_FLAG, INDEX_FLAGS = 0x24, 0x10, 0x64
NO_PAGE, NO_SLOT = 0x03FFFFFF, 0x1FFF
INDEX_ENTRIES, FREE_INDEX_ENTRY = 1004, 0x1FFFFFF8
GROUP_SLOTS = 16
WRITTEN_AT_ONCE = (Table.COLOURS, Table.COLUMNS, Table.CATEGORIES, Table.SORT_KEYS)
"""rekordbox fills these tables in one write, and the others a row at a time. Players check which it was."""

_SLOT_BITS = 13

FILE_HEADER = Layout(
    first_word=Default(Int32ul, 0),
    page_size=Default(Int32ul, PAGE_BYTES),
    table_count=Int32ul,
    next_unused_page=Int32ul,
    state=Int32ul,
    sequence=Int32ul,
    gap=Default(Int32ul, 0),
)
TABLE_POINTER = Layout(table=Int32ul, empty_page=Int32ul, first_page=Int32ul, last_page=Int32ul)
PAGE_HEADER = Layout(
    first_word=Default(Int32ul, 0),
    number=Int32ul,
    table=Int32ul,
    next_page=Int32ul,
    sequence=Int32ul,
    gap=Default(Int32ul, 0),
    row_counts=Int24ul,
    flags=Int8ul,
    free_bytes=Int16ul,
    used_bytes=Int16ul,
    last_write_rows=Int16ul,
    last_write_slot=Int16ul,
    index_capacity=Int16ul,
    index_used=Int16ul,
)
INDEX = Layout(
    number=Int32ul,
    first_data_page=Int32ul,
    third_word=Default(Int32ul, NO_PAGE),
    fourth_word=Default(Int32ul, 0),
    entry_count=Int16ul,
    first_free_entry=Int16ul,
    entries=Array(INDEX_ENTRIES, Int32ul),
    tail=Default(Bytes(20), bytes(20)),
)
"""What follows an index page's header. Its entries name the pages that hold deleted rows."""
ROW_GROUP = Layout(offsets_backwards=Array(GROUP_SLOTS, Int16ul), present=Int16ul, last_written=Int16ul)
"""Groups run backwards from the end of a data page."""

HEAP_BYTES = PAGE_BYTES - PAGE_HEADER.size


class Slot(NamedTuple):
    offset: int
    present: bool
    last_written: bool


class Page:
    def __init__(self, number: int, data: bytes) -> None:
        self.number, self.data = number, data
        self.header = PAGE_HEADER.read(data)
        self.live_rows, self.slot_count = divmod(self.header["row_counts"], 1 << _SLOT_BITS)

    @property
    def is_index(self) -> bool:
        return bool(self.header["flags"] & 0x40)

    def slots(self) -> list[Slot]:
        if directory_bytes(self.slot_count) > HEAP_BYTES:
            raise Damaged(f"Page {self.number} counts more rows than a page can hold.")
        slots = []
        for index in range(math.ceil(self.slot_count / GROUP_SLOTS)):
            group = ROW_GROUP.read(self.data, PAGE_BYTES - ROW_GROUP.size * (index + 1))
            for bit, offset in enumerate(reversed(group["offsets_backwards"])):
                slots.append(Slot(offset, bool(group["present"] >> bit & 1), bool(group["last_written"] >> bit & 1)))
        return slots[: self.slot_count]

    def rows(self) -> Iterator[tuple[int, bytes]]:
        """Each row that is not deleted, with its slot. It reaches to where the next begins."""
        slots, heap = self.slots(), self.data[PAGE_HEADER.size :]
        end_of = dict(pairwise(sorted({*(slot.offset for slot in slots), self.header["used_bytes"], HEAP_BYTES})))
        for number, slot in enumerate(slots):
            if slot.present:
                yield number, heap[slot.offset : end_of.get(slot.offset, 0)]


class Database:
    """Reads `export.pdb` or `exportExt.pdb`. Raises Damaged wherever it cannot go on."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.header = FILE_HEADER.read(data)
        self.page_count = len(data) // PAGE_BYTES
        if self.header["page_size"] != PAGE_BYTES:
            raise Damaged(f"Its pages are not of {PAGE_BYTES} bytes.")
        starts = range(FILE_HEADER.size, PAGE_BYTES, TABLE_POINTER.size)[: self.header["table_count"]]
        self.pointers = [TABLE_POINTER.read(data, start) for start in starts]

    def page(self, number: int) -> Page:
        if not 0 < number < self.page_count:
            raise Damaged(f"A table goes on at page {number}, which is not in the file.")
        return Page(number, self.data[number * PAGE_BYTES : (number + 1) * PAGE_BYTES])

    def chain(self, pointer: Fields) -> Iterator[Page]:
        number, seen = pointer["first_page"], set()
        while number not in seen:
            seen.add(number)
            page = self.page(number)
            if (page.header["number"], page.header["table"]) != (number, pointer["table"]):
                raise Damaged(f"Page {number} is in the chain of table {pointer['table']}, and does not say so.")
            yield page
            if number == pointer["last_page"]:
                return
            number = page.header["next_page"]
        raise Damaged(f"The pages of table {pointer['table']} run in a circle.")

    def rows(self, table: Table) -> Iterator[Fields]:
        pointer = next((pointer for pointer in self.pointers if pointer["table"] == table), None)
        for page in self.chain(pointer) if pointer else ():
            if not page.is_index:
                yield from (read_row(table, row) for _, row in page.rows())


def directory_bytes(slots: int) -> int:
    return 2 * slots + 4 * math.ceil(slots / GROUP_SLOTS)


def write_database(tables: Mapping[Table, Iterable[Fields]]) -> bytes:
    """The tables one after another, then a zeroed page for each to grow into."""
    filled = [
        list(_fill_pages(Table(table), tables[Table(table)])) if table in tables else [] for table in range(TABLE_COUNT)
    ]
    *first_pages, first_empty_page = accumulate((1 + len(pages) for pages in filled), initial=1)
    pointers, pages = [], []
    for table, first_page in enumerate(first_pages):
        last_page, empty_page = first_page + len(filled[table]), first_empty_page + table
        pointers.append(
            TABLE_POINTER.write(table=table, empty_page=empty_page, first_page=first_page, last_page=last_page)
        )
        links = pairwise([*range(first_page, last_page + 1), empty_page])
        pages.append(_index_page(table, *next(links), has_data=bool(filled[table])))
        pages += [_data_page(table, *link, rows) for link, rows in zip(links, filled[table], strict=True)]
    page_count = first_empty_page + TABLE_COUNT
    # The file's sequence must be above every page's, and each data page has its own number as its sequence.
    header = FILE_HEADER.write(table_count=TABLE_COUNT, next_unused_page=page_count, state=1, sequence=page_count)
    first = b"".join((header, *pointers)).ljust(PAGE_BYTES, b"\0")
    return b"".join((first, *pages, bytes(TABLE_COUNT * PAGE_BYTES)))


def _fill_pages(table: Table, rows: Iterable[Fields]) -> Iterator[list[bytes]]:
    page: list[bytes] = []
    used = 0
    for fields in rows:
        row = write_row(table, fields, slot=len(page))
        if len(row) + ROW_GROUP.size > HEAP_BYTES:
            raise ValueError(f"A row of {len(row)} bytes does not fit a page")
        # rekordbox lets rows into the unused offsets of the last group, which some readers take for damage.
        if used + len(row) + ROW_GROUP.size * (len(page) // GROUP_SLOTS + 1) > HEAP_BYTES:
            yield page
            page, used, row = [], 0, write_row(table, fields, slot=0)
        page.append(row)
        used += len(row)
    if page:
        yield page


def _index_page(table: int, number: int, next_page: int, has_data: bool) -> bytes:
    header = PAGE_HEADER.write(
        number=number,
        table=table,
        next_page=next_page,
        sequence=1,
        row_counts=0,
        flags=INDEX_FLAGS,
        free_bytes=0,
        used_bytes=0,
        last_write_rows=NO_SLOT,
        last_write_slot=NO_SLOT,
        index_capacity=INDEX_ENTRIES,
        index_used=0,
    )
    return header + INDEX.write(
        number=number,
        first_data_page=next_page if has_data else NO_PAGE,
        entry_count=0,
        first_free_entry=NO_SLOT,
        entries=[FREE_INDEX_ENTRY] * INDEX_ENTRIES,
    )


def _data_page(table: int, number: int, next_page: int, rows: list[bytes]) -> bytes:
    count, heap = len(rows), b"".join(rows)
    last_write = range(0 if table in WRITTEN_AT_ONCE else count - 1, count)
    header = PAGE_HEADER.write(
        number=number,
        table=table,
        next_page=next_page,
        sequence=number,
        row_counts=count << _SLOT_BITS | count,
        flags=DATA_FLAGS,
        free_bytes=HEAP_BYTES - len(heap) - directory_bytes(count),
        used_bytes=len(heap),
        last_write_rows=len(last_write),
        last_write_slot=last_write.start,
        index_capacity=0,
        index_used=0,
    )
    offsets, directory = list(accumulate(map(len, rows), initial=0)), b""
    for first in range(0, count, GROUP_SLOTS):
        slots = range(first, first + GROUP_SLOTS)
        group = ROW_GROUP.write(
            offsets_backwards=[offsets[slot] if slot < count else 0 for slot in reversed(slots)],
            present=sum(1 << slot - first for slot in slots if slot < count),
            last_written=sum(1 << slot - first for slot in slots if slot in last_write),
        )
        directory = group + directory
    return header + heap.ljust(HEAP_BYTES - len(directory), b"\0") + directory
