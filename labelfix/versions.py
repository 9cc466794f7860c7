"""Every stored format carries a version, and a newer one is refused."""

from pathlib import Path

from labelfix.errors import InputError


def require_known(found: object, newest: int, file: Path) -> None:
    if not isinstance(found, int) or not 1 <= found <= newest:
        raise InputError(
            f"{file} has format {found}, and this labelfix reads up to {newest}. Upgrade labelfix."
        )
