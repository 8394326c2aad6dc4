"""The review page for a folder of `discover`: names for its clusters, stored in clusters.csv."""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Annotated, Any

from pydantic import BaseModel, Field

from seaglint.archive.labels import MAX_LABEL, as_text
from seaglint.errors import SeaglintError, UsageError
from seaglint.filesystem import atomic_file, locked
from seaglint.output_folder import LOCK
from seaglint.reports.clusters import pictures_in
from seaglint.reviewing.server import Site
from seaglint.tables.read import read_table
from seaglint.tables.write import save_table

TABLE, REPORT = "clusters.csv", "report.html"
LEFT_OUT = "left_out"


class NamesRequest(BaseModel):
    labels: dict[str, Annotated[str, Field(max_length=MAX_LABEL)]]
    """By the chip's path in the table."""
    left_out: dict[str, bool] = {}
    """Whether each of these chips is left out of its cluster, whatever that will be called."""


@dataclass(frozen=True)
class ClusterReview:
    folder: Path

    @property
    def site(self) -> Site:
        self.rows()
        names = {"names": lambda body: _counts(self.name_chips(**dict(NamesRequest.model_validate(body))))}
        return Site("review/clusters.html", self._context, {}, names)

    def rows(self) -> list[dict[str, str]]:
        return [row for _, row in read_table(self._own(TABLE), ("path", "cluster", "label")).rows()]

    def name_clusters(self, names: Mapping[str, str]) -> list[dict[str, str]]:
        rows = self.rows()
        numbers = {row["cluster"] for row in rows} - {"0"}
        if missing := set(names) - numbers:
            remedy = "Give its number." if numbers else "No chips were alike, so fill in each row's label."
            raise UsageError(f'{self.folder / TABLE} has no cluster "{min(missing)}". {remedy}')
        members = (row for row in rows if row["cluster"] in names and not row.get(LEFT_OUT))
        return self.name_chips({row["path"]: names[row["cluster"]] for row in members})

    def name_chips(
        self, labels: Mapping[str, str], left_out: Mapping[str, bool] = {}
    ) -> list[dict[str, str]]:
        with locked(self.folder / LOCK):
            rows = self.rows()
            if set(labels) - {row["path"] for row in rows}:
                raise SeaglintError(f"{self.folder / TABLE} has changed meanwhile. Load the page again.")
            for row in rows:
                row["label"] = " ".join(as_text(labels.get(row["path"], row["label"])).split())
                if left_out:
                    row[LEFT_OUT] = "yes" if left_out.get(row["path"], row.get(LEFT_OUT)) else ""
            # Past the writer, to which names are the user's edit: so `discover --overwrite` keeps them.
            if labels:
                with atomic_file(self.folder / TABLE) as path:
                    save_table(path, list(rows[0]), rows)
        return rows

    def _context(self) -> dict[str, Any]:
        # The pictures come from the report, since the chips themselves may lie outside the folder.
        rows, report = self.rows(), self._own(REPORT)
        page = report.read_text("utf-8", "replace") if report.is_file() else ""
        pictures, members = pictures_in(page, [row["path"] for row in rows]), defaultdict(list)
        for row in rows:
            chip = {"name": PurePath(row["path"]).name, "picture": pictures.get(row["path"])}
            members[row["cluster"]].append(row | chip | {LEFT_OUT: row.get(LEFT_OUT, "")})
        classes = [html.unescape(name) for name in re.findall(r'<option value="([^"]*)"', page)]
        return {
            "folder": self.folder.name,
            "sheets": [_sheet(number, chips) for number, chips in members.items()],
            "classes": sorted({*classes, *(row["label"] for row in rows)} - {""}),
            **_counts(rows),
        }

    def _own(self, name: str) -> Path:
        if not (self.folder / name).resolve().is_relative_to(self.folder.resolve()):
            raise SeaglintError(f"{self.folder / name} is a link out of its folder. Copy the file there.")
        return self.folder / name


def _sheet(number: str, chips: list[dict[str, Any]]) -> dict[str, Any]:
    names = Counter(chip["label"] for chip in chips if chip["label"])
    name = max(names, key=lambda label: names[label], default="")
    unseen = [chip for chip in chips if not chip["picture"] and chip["label"] in ("", name)]
    return {
        "number": number,
        "is_cluster": number not in ("", "0"),
        "name": name,
        "size": len(chips),
        "shown": [chip for chip in chips if chip["picture"]],
        "unseen": [chip["path"] for chip in unseen],
        "names_unseen": all(chip["label"] == name and not chip[LEFT_OUT] for chip in unseen),
    }


def _counts(rows: list[dict[str, str]]) -> dict[str, int]:
    return {"named": sum(bool(row["label"]) for row in rows), "chips": len(rows)}
