from typing import Any

from labelfix.cli.command import Command
from labelfix.settings.predict import PredictSettings

MOST_LISTED = 10


def show(predictions: Any) -> None:
    from labelfix.data.names import some
    from labelfix.report.console import print_line, print_table
    from labelfix.report.wording import counted, nearby, percent

    summary = predictions.summary
    print_line(f"Wrote {counted(summary['rows'], 'row')} to {nearby(summary['out'])}")
    unseen = some(summary["unseen_classes"])
    if summary["accuracy"] is not None:
        rows = counted(summary["labelled_rows"], "labelled row")
        print_line(f"Accuracy: {percent(summary['accuracy'], 2)} on {rows}")
        if summary["unseen_classes"]:
            print_line(f"The model never saw these classes, so their rows count as wrong: {unseen}")
    elif summary["unseen_classes"]:
        print_line(f"No accuracy, because the model knows none of these as classes: {unseen}")
    for why, count in summary["skipped"].items():
        print_line(f"Skipped {count:,}: {why}.")
    commonest = sorted(summary["predicted"].items(), key=lambda pair: -pair[1])[:MOST_LISTED]
    print_table("Commonest labels", ["Class", ">Rows"], [(c, f"{n:,}") for c, n in commonest if n])
    unreadable = list(summary["unreadable"].items())
    title = f"Unreadable, and left without a label: {len(unreadable):,}"
    print_table(title, ["Path", "Why"], unreadable[:MOST_LISTED])


COMMAND = Command("predict", "Label new images with a run's model.", PredictSettings, show)
