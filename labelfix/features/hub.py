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
    except (
        errors.RepositoryNotFoundError,
        errors.RemoteEntryNotFoundError,
        errors.HFValidationError,
    ) as error:
        raise NoSuchFile(f"huggingface.co has no {name} in {repository}.") from error
    except Exception as error:  # the client and its transports raise many unrelated types
        raise Unavailable(
            f"Cannot download {name} of {repository} ({type(error).__name__}). Check the network, "
            "the model's name and the free disk space."
        ) from error
