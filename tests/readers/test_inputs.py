import numpy as np
import pytest

from seaglint.errors import SeaglintError, UsageError
from seaglint.readers.inputs import extra_columns, sources


def test_a_folder_gives_its_images_in_order_and_nothing_else(tmp_path):
    images = ["a.PNG", "b/c.Tiff", "海.jpeg"]
    strays = ["._a.PNG", ".cache/d.png", "__MACOSX/e.png", "Thumbs.db", "a.PNG.aux.xml", "notes.csv"]
    for name in images[::-1] + strays:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b/loop").symlink_to(tmp_path)
    assert [source.data for source in sources(tmp_path)] == [tmp_path / name for name in images]


def test_a_table_gives_every_row_with_its_other_columns(tmp_path):
    table = tmp_path / "t.CSV"
    table.write_text("Wind;Path\n3,5;x\\gone.png\n4;\n")
    first, second = sources(table)
    assert (first.name, first.data, first.extra) == ("x\\gone.png", tmp_path / "x/gone.png", {"Wind": "3,5"})
    assert "row 3" in second.data.name
    assert extra_columns([table, "a.png", table]) == ["Wind"]


def test_arrays_and_missing_files_are_one_source_each():
    array = np.ones((4, 4))
    assert [source.name for source in sources(["gone.png", array])] == ["gone.png", "array 2"]
    assert len(list(sources(array))) == 1


def test_an_empty_folder_and_a_wrong_type_are_errors(tmp_path):
    with pytest.raises(SeaglintError, match="holds no PNG"):
        list(sources(tmp_path))
    with pytest.raises(UsageError, match="not a path"):
        list(sources([3]))
