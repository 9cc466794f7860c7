"""Falling back on the verdicts of clean, where a method's own cannot be trusted."""

from labelfix.issues.judgement import Judgement
from labelfix.issues.looks import examine
from labelfix.issues.study import Study
from labelfix.progress import note


def or_clean(study: Study, judgement: Judgement, self_trained: bool = False) -> Judgement:
    """Evidence that separates the classes poorly sees no noise, however much there is.

    A `self_trained` network flatters its own separation, so there clean's grade counts too.
    """
    grade = judgement.separation.grade
    if grade == "good" or (grade == "fair" and not self_trained):
        return judgement
    cautious = examine(study)
    if "poor" not in (grade, cautious.separation.grade):
        return judgement
    note("This method separates the classes poorly here, so the verdicts are those of clean.")
    return cautious
