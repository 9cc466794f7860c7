"""What the gate concludes."""

from dataclasses import dataclass
from typing import Any, Literal

Status = Literal["passed", "failed", "undecided"]
EXIT_CODES = {"passed": 0, "undecided": 2, "failed": 3}


@dataclass(frozen=True)
class Finding:
    """A row that counts against the dataset."""

    path: str
    given_label: str
    problem: str
    suggested_label: str = ""
    error_probability: float | None = None


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    message: str
    findings: tuple[Finding, ...] = ()
    """Worst first."""


@dataclass(frozen=True)
class Outcome:
    checks: list[Check]
    new_rows: int | None
    """None without a baseline."""

    @property
    def status(self) -> Status:
        """A failure stands even where another check could not be made."""
        return max((check.status for check in self.checks), key=EXIT_CODES.__getitem__)

    def as_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "exit_code": EXIT_CODES[self.status],
            "new_rows": self.new_rows,
            "checks": [
                vars(check) | {"findings": [dict(vars(finding)) for finding in check.findings]}
                for check in self.checks
            ],
        }
