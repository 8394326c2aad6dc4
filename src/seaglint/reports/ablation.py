"""The tables of an ablation, as a page and as Markdown."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from seaglint.reports.page import NO_VALUE, render

Results = Mapping[str, Any]
FIGURES = ("open_set_accuracy", "closed_set_accuracy", "auroc", "unknown_recall", "false_unknown_rate")
COLUMNS = (
    "Report, %",
    "Open-set, %",
    "Change, points",
    "Closed-set, %",
    "AUROC",
    "AUROC change",
    "Unknown recall, %",
    "False unknowns, %",
    "Training runs",
    "Passes a chip",
)


@dataclass(frozen=True)
class Cell:
    text: str
    aside: str = ""
    verdict: str = ""
    """`better` or `worse`, for a change whose interval leaves out zero."""


def ablation_page(results: Results) -> str:
    return render("ablation.html", results=results, columns=COLUMNS, notes=_notes(results), cells=_cells)


def ablation_rows(results: Results) -> Iterator[dict[str, Any]]:
    """The rows that were run, flat: each figure and each change with the ends of its interval."""
    ends = {"value": "", "low": "_low", "high": "_high"}
    for key, table in results["tables"].items():
        for row in (row for row in table["rows"] if not row["not_run"]):
            figures = {name: row[name] for name in FIGURES}
            figures |= {f"{name}_change": one for name, one in (row["difference"] or {}).items()}
            cells = {name + ends[end]: one and one[end] for name, one in figures.items() for end in ends}
            yield {"table": key, "name": row["name"], "against": row["against"], **cells, **row["cost"]}


def markdown(results: Results) -> str:
    blocks = [_literal(text) for text in (*results["warnings"], *_notes(results))]
    for table in results["tables"].values():
        lines = [["", *COLUMNS], ["---", *["--:"] * len(COLUMNS)]]
        lines += [[row["name"], *map(_written, _cells(row))] for row in table["rows"]]
        missing: dict[str, list[str]] = {}
        for row in table["rows"]:
            if row["not_run"]:
                missing.setdefault(row["not_run"], []).append(row["name"])
        blocks += [f"### {table['title']}", table["note"], "\n".join(f"| {' | '.join(x)} |" for x in lines)]
        blocks += [f"Not run ({', '.join(names)}): {why}." for why, names in missing.items()]
    return "\n\n".join(blocks)


def _notes(results: Results) -> list[str]:
    recipe, chips, rate = results["recipe"], results["chips"], results["false_unknown_rate"]
    learning = f"fine-tuned for {recipe['epochs']} epochs" if recipe["epochs"] else "frozen"
    limited = f" (the lowest that they support; {rate['asked']:.2%} was asked)"
    return [
        f"{', '.join(recipe['backbone'])} at {recipe['size']} px, {learning}, seed {results['seed']}. "
        f"Of the training chips, {chips['fit']} fit, {chips['validation']} validate and "
        f"{chips['calibration']} set the threshold, at a false-unknown rate of {rate['in_force']:.2%}"
        f"{limited if rate['in_force'] > rate['asked'] else ''}. "
        f"The test chips are {chips['known']} known and {chips['unknown']} unknown.",
        "The report's data is not public, and its accuracies are quoted, not reproduced: compare the steps, "
        "not the levels. It captions its tables 2 to 4 as training-set figures; ours are all of test chips.",
        "Brackets hold 95% intervals over test chips, and leave out the luck of training. A change is paired "
        "on the same chips, against the row before in the first table and the reference row in the others. "
        "It is marked better or worse only where its interval leaves out zero. Beside the costs stand "
        "measured times: of the training runs, which rows share, and of a pass, times the passes.",
    ]


def _cells(row: Results) -> list[Cell]:
    report = Cell(f"{row['report_accuracy'] * 100:.1f}" if row["report_accuracy"] else NO_VALUE)
    if row["not_run"]:
        return [report, *[Cell(NO_VALUE)] * (len(COLUMNS) - 1)]
    change, cost = row["difference"] or {}, row["cost"]
    return [
        report,
        _figure(row["open_set_accuracy"]),
        _change(change["open_set_accuracy"]) if change else Cell("reference"),
        _figure(row["closed_set_accuracy"]),
        _figure(row["auroc"], 1, ".3f"),
        _change(change.get("auroc"), 1, "+.3f"),
        _figure(row["unknown_recall"]),
        _figure(row["false_unknown_rate"]),
        Cell(
            str(cost["training_runs"]), f"{cost['training_seconds']:.0f} s" if cost["training_runs"] else ""
        ),
        Cell(str(cost["passes_per_chip"]), f"{cost['seconds_per_chip'] * 1000:.0f} ms"),
    ]


def _figure(figure: Results | None, scale: float = 100, form: str = ".1f", verdict: str = "") -> Cell:
    if figure is None:
        return Cell(NO_VALUE)
    value, low, high = (format(figure[end] * scale, form) for end in ("value", "low", "high"))
    return Cell(value, f"[{low}, {high}]", verdict)


def _change(figure: Results | None, scale: float = 100, form: str = "+.1f") -> Cell:
    if figure is None:
        return Cell(NO_VALUE)
    return _figure(figure, scale, form, "better" if figure["low"] > 0 else "worse" * (figure["high"] < 0))


def _written(cell: Cell) -> str:
    aside = cell.aside if cell.aside.startswith("[") or not cell.aside else f"({cell.aside})"
    return " ".join(filter(None, (cell.text, aside, cell.verdict and f"**{cell.verdict}**")))


def _literal(text: str) -> str:
    """Labels stay text in Markdown. An underscore inside a word needs no escape."""
    return re.sub(r"[\\`*\[\]<>|&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
