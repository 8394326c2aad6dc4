"""Backbone weights: one safetensors file, known by its checksum."""

import hashlib
import shutil
import tempfile
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from seaglint.errors import SeaglintError, SetupError
from seaglint.filesystem import atomic_file
from seaglint.progress import log

HUB_FILE = "model.safetensors"
DEFAULT_REPOSITORY = "timm/vit_small_patch14_dinov2.lvd142m"
PINNED = {
    DEFAULT_REPOSITORY: (
        "4610ca143709d58a633b6397a74412c2c3842454",
        "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
    )
}
"""A revision and its file's checksum, so that a new upload changes nothing for the models that name it."""
OFFLINE_ADVICE = (
    "run seaglint.load().save('starter/') in Python on one that is connected, copy that folder and name it "
    "as the model"
)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Weights:
    sha256: str
    source: Path | str
    """A file, or the id of a repository on the model hub."""

    @classmethod
    def from_file(cls, path: Path) -> Self:
        from safetensors import SafetensorError, safe_open

        if not path.is_file():
            raise SeaglintError(f"{path}: no such weights file. Check --weights.")
        try:
            safe_open(path, "numpy")
        except SafetensorError as error:
            raise SeaglintError(
                f"{path}: not a safetensors file, and pickled weights are never loaded. "
                "Save the state dict with safetensors.torch.save_file."
            ) from error
        return cls(checksum(path), path.resolve())

    @classmethod
    def from_hub(cls, repository: str) -> Self:
        file = _fetch(repository, f"fetch its {HUB_FILE} elsewhere and train with --weights FILE")
        return cls(PINNED[repository][1] if repository in PINNED else checksum(file), repository)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Weights in a temporary file, which lasts as long as this object."""
        folder = Path(tempfile.mkdtemp(prefix="seaglint-"))
        weights = cls(hashlib.sha256(content).hexdigest(), folder / HUB_FILE)
        weakref.finalize(weights, shutil.rmtree, folder, ignore_errors=True)
        with atomic_file(folder / HUB_FILE) as scratch:
            scratch.write_bytes(content)
        return weights

    def file(self) -> Path:
        """The file, downloaded if need be, and checked."""
        path = self.source if isinstance(self.source, Path) else _fetch(self.source, OFFLINE_ADVICE)
        if not path.is_file() or checksum(path) != self.sha256:
            raise SetupError(
                f"{path}: missing, or not the weights that the model was made with. "
                + (
                    "Copy the file again."
                    if isinstance(self.source, Path)
                    else "Delete it, to download it again."
                )
            )
        return path


def _fetch(repository: str, advice: str) -> Path:
    from huggingface_hub.constants import HF_HUB_CACHE

    revision, _ = PINNED.get(repository, (None, None))
    # The hub's documented layout: its client takes 0.3 s to import, only to look here.
    pinned = Path(HF_HUB_CACHE, f"models--{repository.replace('/', '--')}/snapshots/{revision}/{HUB_FILE}")
    if revision and pinned.is_file():
        return pinned
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

    # Asking the hub whether a cached file is current would connect on every run.
    if isinstance(cached := try_to_load_from_cache(repository, HUB_FILE, revision=revision), str):
        return Path(cached)
    log.info("Downloading the weights of %s, once.", repository)
    try:
        # With no network this fails at once, where the download would try again for half a minute.
        get_hf_file_metadata(hf_hub_url(repository, HUB_FILE, revision=revision))
        return Path(hf_hub_download(repository, HUB_FILE, revision=revision))
    except Exception as error:  # The hub client raises its HTTP library's errors as well as its own.
        raise SetupError(
            f"{repository}: its weights could not be downloaded from huggingface.co "
            f"({type(error).__name__}). Connect this machine once, or {advice}."
        ) from error
