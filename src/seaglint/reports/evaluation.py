"""The page and the printed summary of an evaluation or a cross-validation."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from seaglint.chips.class_names import split_labels
from seaglint.reports.explanation import ExplanationView
from seaglint.reports.figures import Chart, Metrics
from seaglint.reports.page import fixed, percent, render
from seaglint.results import UNKNOWN, Prediction

PICTURES_OF_A_KIND = 12
LINE = "  {:<21}{:>6}  {}"
Explain = Callable[[Sequence[int]], list[ExplanationView]]
FIGURES = {
    "open_set_accuracy": ("Open-set accuracy", "Right answers, with unknown as one more class."),
    "closed_set_accuracy": ("Closed-set accuracy", "Known chips whose best class is right, unknown or not."),
    "balanced_accuracy": ("Balanced accuracy", "The same, with each class weighed equally."),
    "false_unknown_rate": ("False-unknown rate", "Known chips that were called unknown. Lower is better."),
    "unknown_recall": ("Unknown recall", "Unknown chips that were called unknown."),
    "auroc": ("AUROC", "The chance that a known chip outscores an unknown one. Guessing gives 0.5."),
    "fpr95": ("FPR95", "Unknown chips accepted when 95% of known ones are. Lower is better."),
}
ALERT_FIGURES = {
    "recall": ("Recall", "Chips of the class that raised it."),
    "false_alert_rate": ("False alerts", "Other chips that raised it, unknown ones included."),
    "precision": ("Precision", "Alerts that were right, at this mix of classes."),
}


def summary(metrics: Metrics) -> str:
    """The headline figures as a few lines of text."""
    chips = metrics["chips"]
    lines = [f"{chips['known']} known and {chips['unknown']} unknown chips, with 95% intervals"]
    lines += _lines(metrics, FIGURES)
    if weakest := metrics["weakest_class"]:
        lines.append(f"The weakest class is {weakest}, with F1 {metrics['per_class'][weakest]['f1']:.2f}")
    if metrics["multi_label"]:
        lines.append("Chips with several labels count as right above for any of them. Each class:")
        keys = ("precision", "recall", "f1", "average_precision")
        for name, own in metrics["per_class"].items():
            lines.append(f"  {name:<20} " + ", ".join(f"{key} {fixed(own[key], 2)}" for key in keys))
    if (apart := metrics.get("without_leakage")) and (left := apart["chips"]["answered"]):
        lines += [f"Without leakage, on {left} chips", *_lines(apart, FIGURES)]
    for watch in metrics["watches"]:
        lines += [f"The alert for {watch['class']}", *_lines(watch, ALERT_FIGURES)]
    if outlines := _mask_figures(metrics):
        lines += ["Outlines against the masks", *(LINE.format(*one) for one in outlines)]
    if folds := metrics.get("folds"):
        lines.append(f"{'Each fold':<22}  chips  {'accuracy':<24}  false unknowns")
        for fold in folds:
            shown = (
                "{:>6}  {:<16}".format(*_shown(fold, n)) for n in ("open_set_accuracy", "false_unknown_rate")
            )
            lines.append(f"  {fold['fold']:<20} {fold['chips']['answered']:>6}  {'  '.join(shown)}".rstrip())
    return "\n".join(lines)


def evaluation_page(
    metrics: Metrics,
    predictions: Sequence[Prediction],
    charts: Mapping[str, Chart],
    explain: Explain,
    data: str,
) -> str:
    """The whole report. `explain` is asked for the chips at some indices: only the worst mistakes."""
    return render(
        "evaluation.html",
        metrics=metrics,
        data=data,
        terms=FIGURES,
        alert_terms=ALERT_FIGURES,
        shown=_shown,
        outlines=_mask_figures(metrics),
        charts={name: one.svg for name, one in charts.items()},
        mistakes=list(_mistakes(predictions, explain)),
    )


def _lines(figures: Metrics, terms: Mapping[str, tuple[str, str]]) -> list[str]:
    return [LINE.format(title, *_shown(figures, name)) for name, (title, _) in terms.items()]


def _shown(figures: Metrics, name: str) -> tuple[str, str]:
    """A figure's value, and its interval or why it has none."""
    show = fixed if name == "auroc" else percent
    if ends := figures["intervals"][name]:
        return show(figures[name]), f"{show(ends[0])} to {show(ends[1])}"
    if name not in FIGURES:
        return show(None), "no chips"
    lacks_unknowns = name in ("unknown_recall", "auroc", "fpr95") and not figures["chips"]["unknown"]
    return show(None), f"needs {'unknown' if lacks_unknowns else 'known'} chips"


def _mask_figures(metrics: Metrics) -> list[tuple[str, str, str, str]]:
    """Each one's title, value, interval or count, and meaning."""
    if not (masks := metrics.get("masks")):
        return []
    interval = " to ".join(map(percent, masks["found_interval"] or ()))
    oil, clean = f"of {masks['with_oil']} chips", f"of {masks['chips'] - masks['with_oil']} chips"
    return [
        ("Slicks found", percent(masks["found_share"]), interval, "Masks at least 30% covered."),
        ("Mean IoU", fixed(masks["mean_iou"]), oil, "Shared area over joint area, of outline and mask."),
        ("False slicks", str(masks["false_slick_chips"]), clean, "Outlines where the mask is empty."),
    ]


def _mistakes(predictions: Sequence[Prediction], explain: Explain) -> Iterator[dict[str, Any]]:
    confused, accepted, rejected = (list[tuple[float, int]]() for _ in range(3))
    for index, one in enumerate(predictions):
        truth = one.extra["true_label"]
        if one.problem or one.label in (truth, *split_labels(truth)):
            continue
        if one.label == UNKNOWN:
            rejected.append((one.score or 0, index))
        elif truth == UNKNOWN:
            accepted.append((-(one.score or 0), index))
        else:
            confused.append((-(one.confidence or 0), index))
    for title, order, ranked in (
        ("Given the wrong class", "most confident first", confused),
        ("Unknown, but given a class", "highest score first", accepted),
        ("Known, but called unknown", "lowest score first", rejected),
    ):
        if worst := [index for _, index in sorted(ranked)[:PICTURES_OF_A_KIND]]:
            shown = [(predictions[index], why) for index, why in zip(worst, explain(worst), strict=True)]
            yield {"title": title, "order": order, "total": len(ranked), "worst": shown}
