import json

import pandas as pd
import pytest

import seaglint
from seaglint.labels.labelled import read_labelled
from seaglint.runtime.encoder import HostEncoder
from seaglint.studies.crossvalidate.folds import Split


@pytest.fixture(scope="module", autouse=True)
def no_embedding_cache():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEAGLINT_FEATURE_CACHE", "")
        yield


@pytest.fixture(scope="module")
def table(simulated):
    """Two chips a group, three regions, and unknown chips in the east."""
    paths = [*sorted(simulated.glob("train/*/*.png"))[::2], *sorted(simulated.glob("test/unknown/*.png"))[:4]]
    regions = [("north", "=south", "east")[n // 2 % 3] for n in range(60)] + ["East "] * 4
    groups = [f"g{n // 2}" for n in range(len(paths))]
    return pd.DataFrame(
        {"path": paths, "label": [p.parent.name for p in paths], "group": groups, "Region": regions}
    )


@pytest.fixture(scope="module")
def by_region(table, tiny, tmp_path_factory):
    out, seen, encode = tmp_path_factory.mktemp("crossvalidate"), [], HostEncoder.__call__
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            HostEncoder, "__call__", lambda s, images, v: seen.extend(images) or encode(s, images, v)
        )
        return seaglint.crossvalidate(table, out, by="region", **tiny), out, seen


def test_a_fold_is_what_separate_runs_of_train_and_evaluate_give(by_region, table, tiny):
    result, east = by_region[0], table.Region.str.contains("ast")
    separate = seaglint.evaluate(seaglint.train(table[~east], **tiny), table[east])
    found, expected = result.to_pandas()[east], separate.to_pandas()
    assert (set(found.fold), list(found.label)) == ({"east"}, list(expected.label))
    assert list(found.score) == pytest.approx(list(expected.score), abs=1e-3)
    fold = next(fold for fold in result.metrics["folds"] if fold["fold"] == "east")
    assert (fold["training_chips"], fold["chips"]["unknown"]) == (40, 4)
    assert all(fold[name] == pytest.approx(separate.metrics[name]) for name in fold["intervals"])


def test_no_image_is_embedded_twice(by_region):
    images = [image.tobytes() for image in by_region[2]]
    assert 64 < len(images) == len(set(images))


def test_the_files_pool_the_folds(by_region, page):
    result, out, _ = by_region
    metrics, rows = json.loads((out / "metrics.json").read_text()), pd.read_csv(out / "predictions.csv")
    assert metrics["open_set_accuracy"] == (rows.label == rows.true_label).mean()
    rates = (rows[rows.true_label != "unknown"].label == "unknown").groupby(rows.fold.str.lstrip("'")).mean()
    assert result.folds.to_pandas().set_index("fold").false_unknown_rate.to_dict() == rates.to_dict()
    assert "leaving out each region in turn" in (out / "methods.txt").read_text()
    page.goto((out / "report.html").as_uri())
    assert page.locator("#folds tbody th").all_inner_texts() == ["east", "north", "=south"]


def test_groups_and_duplicates_stay_on_one_side_without_a_column(table, tiny, tmp_path, command):
    (tmp_path / "twin.png").write_bytes(table.path[0].read_bytes())
    twin = pd.DataFrame({"path": [tmp_path / "twin.png"], "label": "oil", "group": "g5"})
    pd.concat([table, twin]).to_csv(tmp_path / "t.csv", index=False)
    flags = [f"--{name}={value}" for name, value in tiny.items()]
    code, text, _ = command(
        "crossvalidate", tmp_path / "t.csv", "--out", tmp_path / "out", "--folds=2", *flags
    )
    rows = pd.read_csv(tmp_path / "out/predictions.csv")
    assert (code, "Each fold" in text, len(rows), set(rows.fold)) == (0, True, 65, {1, 2})
    assert set(rows.replace({"g5": "g0"}).groupby("group").fold.nunique()) == {1}


def test_a_group_that_crosses_regions_and_a_class_of_one_region_are_told_of(table, tiny):
    table = table[:60].assign(
        Region=["a", "b"] * 2 + ["a"] * 6 + ["b"] * 10 + ["a"] * 10 + ["b"] * 10 + ["a"] * 19 + [""]
    )
    metrics = seaglint.crossvalidate(table, by="region", **tiny).metrics
    assert [fold["training_chips"] for fold in metrics["folds"]] == [20, 36]
    untested, shared, lost = metrics["warnings"][:3]
    assert (untested[:7], shared[-13:]) == ("1 chips", "a (3), b (2).")
    assert '"wind_farms" in a' in lost


def test_a_missing_column_is_refused_with_those_that_there_are(table):
    with pytest.raises(seaglint.UsageError, match=r"--by sea: .* label, group, Region"):
        seaglint.crossvalidate(table, by="sea")


def test_with_a_number_of_folds_a_columns_values_are_dealt_whole(table):
    examples = read_labelled(table.assign(scene=[f"s{n // 8}" if n else "" for n in range(64)]))
    names = Split.of(examples, "scene", 4).fold_names(examples, None, 0)
    assert (names[0], sorted(names[1::8])) == ("", list("11223344"))
    assert all(len(set(names[start : start + 8])) == 1 for start in range(8, 64, 8))
