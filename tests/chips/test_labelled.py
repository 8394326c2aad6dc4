import pytest

from seaglint.chips.labelled import match_label, read_labelled
from seaglint.errors import SeaglintError


@pytest.fixture
def data(tmp_path):
    for name in ("oil/a.png", "oil/2020/b.png", "rain/c.png", "Unknown/d.png", "empty/x.txt", ".git/e.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path


def table(folder, rows, name="t.csv"):
    (folder / name).write_text("path,label,group\n" + rows, encoding="utf-8")
    return folder / name


def labels(data):
    return {example.path.stem: example.label for example in read_labelled(data)}


def test_class_folders_name_the_classes(data):
    assert labels(data) == {"a": "oil", "b": "oil", "c": "rain", "d": "unknown"}


def test_labels_stay_as_typed_and_unlabelled_rows_are_counted(data, caplog):
    rows = 'oil\\a.png,01\nrain/c.png,NA\ngone.png,\nUnknown/d.png,"rain, heavy"\n'
    assert labels(table(data, rows)) == {"a": "01", "c": "NA", "d": "rain, heavy"}
    assert "no label: 1" in caplog.text


def test_spellings_of_one_label_are_one_class(data):
    rows = "oil/a.png,MARÉE\nrain/c.png, mare\u0301e \nUnknown/d.png,marée\n"
    assert set(labels(table(data, rows)).values()) == {"marée"}
    assert match_label(" MARE\u0301E", ["oil", "marée"]) == "marée"
    assert match_label("maree", ["oil", "marée"]) is None


def test_later_data_relabels_a_file_and_keeps_its_group(data):
    first, second = table(data, "oil/a.png,oil,g\n"), table(data / "rain", "../oil/a.png,ships\n")
    (example,) = read_labelled([first, second])
    assert (example.label, example.group) == ("ships", "g")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("oil/a.png,oil;ships\n", "row 2.*several labels"),
        ('oil/a.png,"oil, ships"\nrain/c.png,oil\n', "row 2.*several labels"),
        ("oil/a.png,oil\nrain/c.png,rain\nUnknown/d.png,oil+rain\n", "row 4.*several labels"),
        ("oil/a.png,oil\n./oil/a.png,rain\n", "row 3.*several labels.*row 2"),
        ("oil/a.png,oil\n\nrain/z.png,rain\n", 'row 4: no file "rain/z.png"'),
        ("oil/a.png,\n", "no labelled rows"),
    ],
)
def test_a_bad_row_is_named(data, rows, cause):
    with pytest.raises(SeaglintError, match=cause):
        read_labelled(table(data, rows))


def test_split_folders_are_not_taken_for_classes(data):
    (data / "train").mkdir()
    (data / "oil").rename(data / "train/oil")
    with pytest.raises(SeaglintError, match="is a split"):
        read_labelled(data)


def test_a_folder_without_classes_needs_a_labels_table(data):
    with pytest.raises(SeaglintError, match="no class folders"):
        read_labelled(data / "rain")
    table(data / "rain", "c.png,front\n", "labels.csv")
    assert labels(data / "rain") == {"c": "front"}
