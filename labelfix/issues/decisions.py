"""What people have settled, which no method may overrule."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Decision:
    path: str
    label: str
    action: str
    """label or drop."""
    sha256: str


@dataclass(frozen=True)
class Decisions:
    """What people decided, by row number."""

    labels: dict[int, str] = field(default_factory=dict)
    dropped: set[int] = field(default_factory=set)
    unmatched: list[Decision] = field(default_factory=list)
