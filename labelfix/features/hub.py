"""Files from the Hugging Face hub: from its cache where they are there, and announced where not."""

import logging
from pathlib import Path

from labelfix.errors import InputError
from labelfix.progress import note
from labelfix.shortages import is_disk_full

LARGE_BYTES = 10_000_000


class Unavailable(InputError):
    """A file could not be downloaded, though the same command may work another time."""


class NoSuchFile(InputError):
    """The hub answered, and has no such model or file."""


def silence() -> None:
    """Turn off the client's telemetry and chatter, before anything asks the hub for a file.

    Its environment variable is read on import, which in a notebook has long since happened.
    """
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)


def fetch(repository: str, name: str, revision: str | None = None) -> Path:
    """Return the local copy of a file. The network is asked only where there is none."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    silence()
    at = {"revision": revision} if revision else {}
    try:
        if isinstance(found := try_to_load_from_cache(repository, name, **at), str):
            return Path(found)
        size = hf_hub_download(repository, name, dry_run=True, **at).file_size or 0  # type: ignore[call-overload]
        if size >= LARGE_BYTES:
            note(f"Downloading {repository} ({size / 1e6:,.0f} MB) from huggingface.co, once.")
        return Path(hf_hub_download(repository, name, **at))  # type: ignore[call-overload]
    except Exception as error:  # the client and its transports raise many unrelated types
        raise explain(error, name, f"{repository}@{revision}" if at else repository) from error


def pinned(backbone: str) -> str:
    """Return an hf-hub: name of timm's with the commit that it stands for, and others unchanged."""
    scheme, _, place = backbone.partition(":")
    if scheme.lower() not in ("hf-hub", "hf_hub"):
        return backbone
    repository, _, revision = place.partition("@")
    return f"hf-hub:{repository}@{fetch(repository, 'config.json', revision).parent.name}"


def explain(error: BaseException, what: str, model: str, otherwise: str = "") -> InputError:
    """Tell a wrong name from a full disk and from a network fault, which `otherwise` avoids."""
    from huggingface_hub import constants, errors

    status = _status(error)  # the hub answers 401 for a model that it lacks
    if isinstance(error, errors.HFValidationError | errors.GatedRepoError) or status in (401, 404):
        return NoSuchFile(
            f"huggingface.co has no {what} in {model}. Check the spelling. A private or gated "
            "model needs HF_TOKEN."
        )
    if status == 403:  # as a mirror or a proxy says it, of a wrong name or of every name
        return Unavailable(
            f"Cannot download {what} of {model}: access was refused (403). Check the spelling, "
            f"HF_TOKEN and any proxy or mirror{otherwise}."
        )
    if is_disk_full(error):
        return Unavailable(
            f"Cannot download {what} of {model}: the disk that holds {constants.HF_HUB_CACHE} is "
            "full. Make room, or move that folder with HF_HOME."
        )
    return Unavailable(
        f"Cannot download {what} of {model} ({type(error).__name__}). Check the network{otherwise}."
    )


def _status(error: BaseException | None) -> int | None:
    """Return the HTTP status behind an error."""
    if error is None:
        return None
    response = getattr(error, "response", None)
    return getattr(response, "status_code", None) or _status(error.__cause__)
