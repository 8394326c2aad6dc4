"""Tables as spreadsheets save them."""

import csv
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from seaglint.errors import SeaglintError
from seaglint.tables.dataframe import DataFrame, flattened, frame_rows

MAX_ROWS = 5_000_000
MAX_LINE_CHARACTERS = 100_000
MAX_TITLE_ROWS = 50
TEXT_SUFFIXES = {".csv", ".tsv", ".tab", ".txt"}
WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xls", ".ods", ".numbers"}
# The first never occurs in text. It wins for a table of one column, whose cells may hold any of the others.
_SEPARATORS = "\x1f,;\t|"
FORMULA = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r])")


@dataclass(frozen=True)
class Table:
    """A table on disk whose header has been found. Its rows are read as they are needed."""

    path: Path
    columns: tuple[str, ...]
    """One name for each position; empty where the header has none."""
    separator: str
    header_line: int

    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row that holds anything, as text, with the number that a spreadsheet shows beside it."""
        lines = islice(_lines(self.path), self.header_line - 1, None)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        number, width = self.header_line, len(self.columns)
        try:
            header = _clean(next(reader))
            for number, raw in enumerate(reader, self.header_line + 1):
                cells = _clean(raw)
                if not any(cells) or cells == header:
                    continue
                if any(cells[width:]):
                    raise SeaglintError(
                        f"{self.path}, row {number}: more cells than the header has. Give each chip one "
                        f'label, and put quotes around a cell that holds "{self.separator}".'
                    )
                cells += [""] * (width - len(cells))
                yield number, {name: cell for name, cell in zip(self.columns, cells, strict=False) if name}
        except csv.Error as error:
            raise SeaglintError(
                f"{self.path}, row {number + 1}: cannot be read ({error}). Check its quotation marks."
            ) from error


@dataclass(frozen=True, eq=False)
class FrameTable:
    """A DataFrame that is read as a table in the working folder would be."""

    frame: DataFrame
    columns: tuple[str, ...]
    path = Path("DataFrame")

    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        return frame_rows(self.frame, self.columns)


def is_table(path: Path) -> bool:
    """Whether the name is that of a table, not of an image."""
    return path.suffix.lower() in TEXT_SUFFIXES | WORKBOOK_SUFFIXES


def read_table(
    path: Path | DataFrame, required: Sequence[str] = ("path",), optional: Sequence[str] = ()
) -> Table | FrameTable:
    """Find the header: the first row that names all of `required`, in any case and with any separator.

    The `required` and `optional` columns get the (lower-case) names given; the rest keep theirs as typed.
    """
    if not isinstance(path, Path):
        frame = flattened(path)
        columns = _columns(FrameTable.path, _clean([*map(str, frame.columns)]), {*required, *optional})
        if missing := [name for name in required if name not in columns]:
            raise SeaglintError(f"DataFrame: has no {missing[0]} column, only {', '.join(columns)[:200]}.")
        return FrameTable(frame, columns)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        raise SeaglintError(f'{path}: workbooks are not read. Save the sheet as "CSV UTF-8".')
    with closing(_lines(path)) as lines:
        top = list(islice(lines, MAX_TITLE_ROWS + 1))
    _refuse_too_long(path)
    nearest: list[str] = []
    for number, line in enumerate(top, 1):
        splits = {
            s: _clean(next(csv.reader([line], delimiter=s, skipinitialspace=True))) for s in _SEPARATORS
        }
        for separator, names in sorted(splits.items(), key=lambda split: -len(split[1])):
            if set(required) <= set(map(_column_key, names)):
                return Table(path, _columns(path, names, {*required, *optional}), separator, number)
            nearest = max(nearest, [name for name in names if name], key=len)
    seen = " ".join(", ".join(nearest).split())[:200]
    found = f"its columns seem to be {seen}" if nearest else "it is empty"
    raise SeaglintError(f"{path}: needs a header row with {' and '.join(required)}, but {found}.")


def _lines(path: Path) -> Generator[str, None, None]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            while line := file.readline(MAX_LINE_CHARACTERS + 1):
                if len(line) > MAX_LINE_CHARACTERS:
                    raise SeaglintError(
                        f"{path}: a line is over the limit of {MAX_LINE_CHARACTERS:,} characters. "
                        "Check that this is a table with one chip a row."
                    )
                yield line
    except UnicodeDecodeError as error:
        raise SeaglintError(f'{path}: the text is not UTF-8. Save the table as "CSV UTF-8".') from error
    except OSError as error:
        raise SeaglintError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error


def _refuse_too_long(path: Path) -> None:
    feeds = returns = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            feeds, returns = feeds + block.count(b"\n"), returns + block.count(b"\r")
            if max(feeds, returns) > MAX_ROWS + 1:
                raise SeaglintError(f"{path}: over the limit of {MAX_ROWS:,} rows. Split the table.")


def _column_key(typed: str) -> str:
    return re.sub(r"[\s-]+", "_", typed.lower())


def _columns(path: Path, names: list[str], known: set[str]) -> tuple[str, ...]:
    columns: dict[int, str] = {}
    taken: set[str] = set()
    for position, typed in enumerate(names):
        name = _column_key(typed) if _column_key(typed) in known else typed
        if name in known and name in taken:
            raise SeaglintError(f'{path}: two columns are named "{name}". Remove or rename one.')
        while name and name in taken:
            name += f"_{position + 1}"
        columns[position] = name
        taken.add(name)
    return tuple(columns.values())


def _clean(cells: list[str]) -> list[str]:
    stripped = (cell.strip().lstrip("\ufeff") for cell in cells)
    return [cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell for cell in stripped]
