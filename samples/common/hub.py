"""A model's files, from a folder or from huggingface.co. hub.cc does the same, in one cache."""

import hashlib
import os
import re
import tempfile
from pathlib import Path


class DownloadError(OSError):
    """The hub did not give the file."""


def cache_folder() -> Path:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("TENON_CACHE") or caches / "tenon") / "hub"


def has_checksum(path: Path, checksum: str) -> bool:
    """SHA-256 for a large file, and Git's id for a small one."""
    is_git = len(checksum) == 40
    digest = hashlib.sha1(b"blob %d\0" % path.stat().st_size) if is_git else hashlib.sha256()
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest() == checksum


def fetch(repository: str, file: str, folder: str) -> Path:
    # It is slow to import, and most runs need no download.
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url

    failure = f"cannot fetch {file} of {repository} from {constants.ENDPOINT}"
    try:
        about = get_hf_file_metadata(hf_hub_url(repository, file))
        path = Path(hf_hub_download(repository, file, local_dir=folder))
    except Exception as error:  # the client has no one class for "no network"
        raise DownloadError(f"{failure}: {str(error).strip() or type(error).__name__}") from error
    # The client checks only the length.
    if not has_checksum(path, about.etag or ""):
        raise DownloadError(f"{failure}: what came does not match the hub's checksum")
    return path


def model_file(model: str, file: str) -> Path:
    """The path of `file` in `model`, which is a folder or else a repository such as "owner/name".

    A repository's file is fetched once. It enters the cache only after its checksum has matched.
    """
    if Path(model).is_dir():
        if not Path(model, file).exists():
            raise FileNotFoundError(f"the folder {model} has no {file}")
        return Path(model, file)
    if not re.fullmatch(r"\w[-.\w]*/\w[-.\w]*", model):
        raise ValueError(f"'{model}' is neither a folder nor a repository's OWNER/NAME")
    if not re.fullmatch(r"\w[-.\w]*(/\w[-.\w]*)*", file):
        raise ValueError(f"'{file}' is not a path inside a repository")
    path = cache_folder() / model / file
    if not path.exists():
        cache_folder().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=cache_folder()) as folder:
            fetched = fetch(model, file, folder)
            with fetched.open("rb") as written:
                os.fsync(written)
            path.parent.mkdir(parents=True, exist_ok=True)
            fetched.replace(path)
    return path
