"""The labels of a table's rows: from a `label` column, or from a column of 0 and 1 for each class."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from seaglint.chips.class_names import join_labels, label_key, split_labels
from seaglint.errors import SeaglintError
from seaglint.tables.dataframe import DataFrame
from seaglint.tables.read import read_table

YES = {"true", "yes", "y", "1", "1.0", "1,0", "x", "wahr", "vrai", "verdadero", "vero", "waar", "verdadeiro"}
NO = {"", "false", "no", "n", "0", "0.0", "0,0", "falsch", "faux", "falso", "onwaar"}
"""Spreadsheets translate TRUE and FALSE when they save."""
_NOT_CLASSES = {"path", "group", "background", "correction", "tile_km", "region", "scene", "fold", "split"}


def labelled_rows(source: Path | DataFrame) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row with its number. Its `label` holds all its classes, joined by `;`, and may be empty."""
    try:
        table, column = read_table(source, ("path", "label"), ("group",)), "label"
    except SeaglintError as no_label_column:
        try:
            table, column = read_table(source, ("path",), ("labels", "group")), "labels"
        except SeaglintError:
            raise no_label_column from None
        if column not in table.columns:
            if len(classes := _class_columns(table.path, list(table.rows()))) < 2:
                raise
            for number, row in table.rows():
                shown = [name for name in classes if row.pop(name).lower() in YES]
                yield number, row | {"label": join_labels(shown)}
            return
    for number, row in table.rows():
        cell = re.sub(r"[|\r\n]", ";", row.pop(column))
        # A Python list, as pandas saves one.
        if re.fullmatch(r"""[\[({]\s*(('[^']*'|"[^"]*")\s*,?\s*)*[\])}]""", cell):
            cell = ";".join(one or other for one, other in re.findall(r"'([^']*)'|\"([^\"]*)\"", cell))
        yield number, row | {"label": join_labels(split_labels(cell))}


def _class_columns(table: Path, rows: list[tuple[int, dict[str, str]]]) -> list[str]:
    """The columns of yes and no. One that is mostly so is a class with a slip in it, not a remark."""
    classes = []
    for name in rows[0][1] if rows else ():
        cells = Counter(row[name].lower() for _, row in rows if row[name])
        answers = sum(cells[cell] for cell in YES | NO)
        if label_key(name) in _NOT_CLASSES or answers <= cells.total() / 2:
            continue
        for number, row in rows:
            if row[name].lower() not in YES | NO:
                raise SeaglintError(
                    f'{table}, row {number}: its {name} column says "{" ".join(row[name].split())}". '
                    "Write 1 or 0, or add a label column."
                )
        classes.append(name)
    return classes
