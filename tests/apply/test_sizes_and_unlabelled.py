from tests.apply.by_hand import make_run, relabel, succeed
from tests.making import labelfix, write_rows


def table(folder):
    rows = [("a", "cat", "train"), ("b", "dog", "train"), ("c", "cat", "test")]
    rows += [(name, "", "train") for name in "defg"] + [("h", "", "test")]
    lines = [(f"{name}.png", *rest) for name, *rest in rows]
    return write_rows(folder / "t.csv", [("path", "label", "split"), *lines])


def guess(label, confidence, **more):
    return {"verdict": "unchecked", "suggested_label": label, "confidence": confidence, **more}


def test_the_plan_counts_each_class_and_split(tmp_path):
    run = make_run(table(tmp_path), tmp_path / "run", {"b.png": relabel("cat")})
    sizes = [tuple(size.values()) for size in succeed("apply", run, "--dry-run")["sizes"]]
    assert sizes[:3] == [("cat", "test", 1, 1), ("cat", "train", 1, 2), ("dog", "train", 1, 0)]
    assert "1 -> 0" in labelfix("apply", run, "--dry-run").out


def test_only_sure_training_rows_of_a_known_class_are_labelled_and_only_when_asked(tmp_path):
    guesses = {"d.png": guess("dog", "0.95"), "e.png": guess("dog", "0.6"), "f.png": guess("", "")}
    guesses |= {"g.png": guess("dog", "0.99", flags="outlier"), "h.png": guess("dog", "0.99")}
    run = make_run(table(tmp_path), tmp_path / "run", guesses)
    assert not succeed("apply", run, "--dry-run")["changes"]
    [change] = succeed("apply", run, "--dry-run", "--label-unlabelled")["changes"]
    assert (change["old_path"], change["label"]) == ("d.png", "dog")
