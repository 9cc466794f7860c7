"""Data frames and runs as arguments, and results in Jupyter."""

import base64
import io
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import labelfix
from labelfix import InputError
from tests.making import read_rows, write_colours

pandas = pytest.importorskip("pandas")
NOTEBOOK = Path(__file__).parents[2] / "examples/notebook.ipynb"
NAMES = {"blue": "NA", "green": "=1+1", "red": "<script>$x$"}


@pytest.fixture
def frame(tmp_path, monkeypatch):
    """Sixty rows with awkward class names, whose features are in f.npy."""
    monkeypatch.chdir(tmp_path)
    files = sorted(write_colours(Path("photos")).glob("*/*.png"))
    np.save("f.npy", [np.asarray(Image.open(file)).mean(axis=(0, 1)) for file in files])
    columns = {
        "path": [file.as_posix() for file in files],
        "label": [NAMES[file.parent.name] for file in files],
        "right": [NAMES[file.name.partition("-")[0]] for file in files],
    }
    return pandas.DataFrame(columns, range(160, 100, -1))


def pictures(html):
    found = re.findall(r'src="data:image/webp;base64,([^"]+)"', html)
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(one)))) for one in found]


def test_a_frame_is_cleaned_replayed_and_applied_to_a_copy(frame, tmp_path, monkeypatch):
    before = frame.copy()
    run = labelfix.clean(frame.set_index("path"), features="f.npy", out="run")
    table = run.to_pandas()
    assert table["label"].tolist() == frame["right"].tolist()
    assert table["error_probability"].dtype == float
    assert frame.equals(before)
    monkeypatch.chdir("photos")
    again = labelfix.clean(config=run.folder / "settings.yaml", out=tmp_path / "again")
    assert again.rows == run.rows
    with pytest.raises(InputError, match="--to DIR"):
        labelfix.apply(run, in_place=True)
    copy = labelfix.apply(run, to=tmp_path / "cleaned").summary["out"]
    rows = read_rows(copy)
    assert all(row["label"] == row["right"] for row in rows)
    assert sum((tmp_path / "cleaned" / row["path"]).is_file() for row in rows) == 60


def test_a_run_serves_wherever_its_folder_does(frame):
    run = labelfix.clean(frame, features="f.npy", out="run")
    assert labelfix.report(run).summary["rows"] == 60
    assert len(labelfix.Review(run).next(3)) == 3
    assert not labelfix.undo(run).summary["undone"]
    predicted = labelfix.predict(run, frame, features="f.npy", out="p.csv").to_pandas()
    assert predicted["label"].tolist() == frame["right"].tolist()
    assert labelfix.check(run, features="f.npy").exit_code == 3
    assert labelfix.precorrect(run, out="pre").rows["path"] == frame["path"].tolist()
    run = labelfix.clean(run, features="f.npy", out=run)
    assert labelfix.apply(run, to="cleaned").summary["relabelled"] == 6


def test_numbers_with_a_gap_stay_whole(frame):
    frame["label"] = [None, *pandas.factorize(frame["label"])[0][1:]]
    run = labelfix.clean(frame, features="f.npy", out="run")
    assert run.summary["classes"] == ["0", "1", "2"]
    assert run.to_pandas()["given_label"].isna().tolist() == [True, *[False] * 59]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame[:0], "is empty"),
        (lambda frame: frame.drop(columns="label"), "^The data frame: say which column"),
        (lambda frame: frame.assign(path=frame["path"].map(Image.open)), "find_issues"),
        (lambda frame: frame[["path", "label", "label"]], "two columns of one name"),
        (lambda frame: frame.to_dict(), "a path or a pandas data frame"),
    ],
)
def test_a_frame_that_cannot_serve_is_refused(frame, change, message):
    with pytest.raises(InputError, match=message):
        labelfix.clean(change(frame), features="f.npy", out="run")


def test_results_draw_their_worst_pictures_and_names_stay_text(frame):
    images = [np.asarray(Image.open(path)) for path in frame["path"]]
    found = labelfix.find_issues(frame["label"], images, np.load("f.npy"))
    assert frame.join(found.to_pandas()["suggested_label"]).eval("right == suggested_label").all()
    run = labelfix.clean(frame, features="f.npy", out="run")
    checked = labelfix.check(frame, features="f.npy")
    wrong = frame[frame["label"] != frame["right"]]
    assert set(checked.to_pandas()["path"]) == set(wrong["path"])
    for result in (found, run, checked):
        html = result._repr_html_()
        assert "&lt;script&gt;" in html
        assert "<script" not in html
        colours = [picture.mean(axis=(0, 1)).argmax() for picture in pictures(html)[:6]]
        assert sorted(colours) == [0, 0, 1, 1, 2, 2]
    assert "index" in labelfix.find_issues(frame["label"], features=np.load("f.npy"))._repr_html_()


def test_the_example_notebook_runs_offline(tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    nbclient.execute(notebook, cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    pages = [output.data["text/html"] for output in outputs if "data" in output]
    assert [len(pictures(page)) for page in pages] == [24, 0, 24, 0]
    assert "Passed" in pages[-1]
    printed = "".join(output.text for output in outputs if output.get("name") == "stdout")
    before, after = map(int, re.findall(r"\d+", printed))
    assert after < before / 4
