"""Files beside a raster that change how it is read: world files, .prj, .aux.xml and masks."""

import os
import re
from pathlib import Path

from seaglint.readers.limits import MAX_XML_BYTES

_MORE_THAN_STATISTICS = re.compile(
    rb"<(SRS|GeoTransform|GCPList|NoDataValue|Scale|Offset|Description|UnitType)"
)


def side_files(path: Path) -> list[Path]:
    """Those that exist. A GIS leaves an .aux.xml of statistics beside any file, which does not count."""
    whole = os.fspath(path)
    stem, suffix = os.path.splitext(whole)  # noqa: PTH122 (this runs for every chip)
    endings = [f"{suffix[:2]}{suffix[-1:]}w", f"{suffix}w", ".wld", ".prj"] if suffix else []
    names = [stem + (ending.upper() if suffix.isupper() else ending) for ending in endings]
    found = [Path(name) for name in (*names, f"{whole}.msk") if os.path.isfile(name)]  # noqa: PTH113
    if os.path.isfile(pam := f"{whole}.aux.xml"):  # noqa: PTH113
        with Path(pam).open("rb") as file:
            found += [Path(pam)] * bool(_MORE_THAN_STATISTICS.search(file.read(MAX_XML_BYTES)))
    return found
