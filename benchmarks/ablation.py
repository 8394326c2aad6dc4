"""The ablation on the real ocean chips. Rewrites the tables of docs/ablation.md.

It reports times, so it shares no features with other benchmarks. If stopped, it resumes.
"""

import logging

from common import CSIRO, HERE, WORK, machine, record

import seaglint
from seaglint.reports.ablation import markdown

PAGE = HERE.parent / "docs/ablation.md"
START, END = "<!-- tables -->", "<!-- end of tables -->"


def main():
    logging.basicConfig(format="%(message)s")
    logging.getLogger("seaglint").setLevel(logging.INFO)
    results = seaglint.ablate(
        CSIRO / "ocean-train.csv",
        CSIRO / "ocean-test.csv",
        WORK / "ablation",
        backbone="resnet18.a1_in1k",
        size=96,
        epochs=12,
        background="plain_sea",
        overwrite=True,
    ).results
    record("ablation", results)
    before, rest = PAGE.read_text("utf-8").split(START)
    tables = f"Measured on {machine()}.\n\n{markdown(results)}"
    PAGE.write_text(f"{before}{START}\n\n{tables}\n\n{END}{rest.split(END)[1]}", "utf-8")


if __name__ == "__main__":
    main()
