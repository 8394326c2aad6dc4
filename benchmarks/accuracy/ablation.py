"""The ablation on the real ocean chips. Also writes its tables as results/ablation.md.

It reports times, so it shares no embeddings with other benchmarks. If stopped, it resumes.
"""

import logging

import seaglint
from benchmarks.common import CSIRO, HERE, WORK, machine, record
from seaglint.reports.ablation import markdown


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
    tables = f"Measured on {machine()}.\n\n{markdown(results)}\n"
    (HERE / "results/ablation.md").write_text(tables, "utf-8")


if __name__ == "__main__":
    main()
