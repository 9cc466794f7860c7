"""Files from the Hugging Face hub: from its cache where they are there, and announced where not."""

import logging
from pathlib import Path

from labelfix.errors import InputError
from labelfix.progress import note

LARGE_BYTES = 10_000_000


class Unavailable(InputError):
    """A file could not be downloaded, though the same command may work another time."""


class NoSuchFile(InputError):
    """The hub answered, and has no such model or file."""


def fetch(repository: str, name: str) -> Path:
    """Return the local copy of a file. The network is asked only where there is none."""
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        if isinstance(found := try_to_load_from_cache(repository, name), str):
            return Path(found)
        size = hf_hub_download(repository, name, dry_run=True).file_size or 0
        if size >= LARGE_BYTES:
            note(f"Downloading {repository} ({size / 1e6:,.0f} MB) from huggingface.co, once.")
        return Path(hf_hub_download(repository, name))
    except Exception as error:  # the client and its transports raise many unrelated types
        if isinstance(error, errors.HFValidationError) or _status(error) in (401, 404):
            raise NoSuchFile(f"huggingface.co has no {name} in {repository}.") from error
        raise Unavailable(
            f"Cannot download {name} of {repository} ({type(error).__name__}). Check the network "
            "and the free disk space."
        ) from error


def _status(error: BaseException | None) -> int | None:
    """Return the HTTP status behind an error. The hub answers 401 for a model that it lacks."""
    if error is None:
        return None
    return getattr(getattr(error, "response", None), "status_code", None) or _status(
        error.__cause__
    )
