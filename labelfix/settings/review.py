"""Settings of review."""

from dataclasses import dataclass

from labelfix.settings.common import Settings
from labelfix.settings.fields import Location, argument, option


@dataclass(frozen=True)
class ReviewSettings(Settings):
    run: Location = argument("A run folder.")
    port: int | None = option(
        None,
        "The port to listen on, on this machine only. By default a free one.",
        least=0,
        most=65535,
    )
    browser: bool = option(True, "Open the page in a browser.")
