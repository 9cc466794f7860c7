"""What people have settled, which no method may overrule."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Decision:
    path: str
    label: str
    action: str
    """label, drop, or clear to take an earlier decision back."""
    sha256: str
    occurrence: str = ""
    """Such as "2 of 3", for one of several rows that list the same path."""
    time: str = ""
    """In UTC, as 2026-01-31T09:30:00.000Z, which sorts as text."""
    bulk: bool = False
    """Accepted with many others, so perhaps unseen."""


@dataclass(frozen=True)
class Decisions:
    """What people decided, by row number."""

    labels: dict[int, str] = field(default_factory=dict)
    dropped: set[int] = field(default_factory=set)
    unmatched: list[Decision] = field(default_factory=list)
    latest: dict[int, Decision] = field(default_factory=dict)
    """The last word on each row, also where that took a decision back."""

    def record(self, row: int, decision: Decision) -> None:
        self.latest[row] = decision
        self.labels.pop(row, None)
        self.dropped.discard(row)
        if decision.action == "label":
            self.labels[row] = decision.label
        elif decision.action == "drop":
            self.dropped.add(row)
