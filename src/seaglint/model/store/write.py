"""Write a model folder. Arrays are named by checksum, so replacing model.json switches models at once."""

import hashlib
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

from seaglint.model.card import card
from seaglint.model.fitted import FittedModel
from seaglint.model.spec import FORMAT_VERSION, BackboneEntry, Manifest, Spec
from seaglint.model.store.serialise import pack
from seaglint.outputs import atomic_file, refuse_overwrite, refuse_unwritable
from seaglint.runtime.backbone import Backbone

MANIFEST, CARD = "model.json", "MODEL_CARD.md"
STORED_FIELDS = {
    "training_index": "training_index",
    "calibration": "calibration",
    "exits": "exits",
    "format_2_exits": "format_2_exits",
}
"""A model's fields, besides its spec and members, each with its key in the file."""
_OURS = re.compile(
    r"(arrays|backbone|int8)-[0-9a-f]{16}\.safetensors"
    r"|\.(arrays-|backbone-|int8-|model\.|MODEL_CARD\.).*\.partial\..*"
)


def check_destination(folder: Path, overwrite: bool) -> None:
    """Refuse a folder that cannot take a model. What an interrupted first save left is no obstacle."""
    refuse_unwritable(folder)
    if not (folder.is_dir() and all(_OURS.fullmatch(path.name) for path in folder.iterdir())):
        refuse_overwrite(folder, overwrite)


def save(model: FittedModel, folder: Path, overwrite: bool = False, *, hold_weights: bool = True) -> None:
    """Without `hold_weights`, weights from the hub are named instead of copied, as for the starter."""
    check_destination(folder, overwrite)
    members = tuple({"head": member.head, "fusion": member.fusion} for member in model.members)
    arrays = pack(
        {
            "members": members,
            **{key: getattr(model, name) for name, key in STORED_FIELDS.items()},
            "for": fitted_to(model.spec, [member.backbone for member in model.members]),
        }
    )
    entries = tuple(_entry(member.backbone, hold_weights) for member in model.members)
    manifest = Manifest(
        **dict(model.spec),
        format_version=FORMAT_VERSION,
        backbones=entries,
        arrays_sha256=hashlib.sha256(arrays).hexdigest(),
    )
    backbones = (m.backbone.weights for m, entry in zip(model.members, entries, strict=True) if not entry.hub)
    held = {array_file(folder, "backbone", weights.sha256): weights for weights in backbones}
    arrays_file = array_file(folder, "arrays", manifest.arrays_sha256)
    # All is written before anything moves into place, and the manifest moves after the files it names.
    with ExitStack() as written:
        new_card, new_manifest = (written.enter_context(atomic_file(folder / n)) for n in (CARD, MANIFEST))
        written.enter_context(atomic_file(arrays_file)).write_bytes(arrays)
        for file, weights in held.items():
            shutil.copyfile(weights.file(), written.enter_context(atomic_file(file)))
        new_card.write_text(card(model), "utf-8", "backslashreplace")
        new_manifest.write_text(manifest.model_dump_json(indent=2) + "\n", "utf-8")
    for path in set(folder.iterdir()) - {arrays_file, *held}:
        if _OURS.fullmatch(path.name):
            path.unlink()


def _entry(backbone: Backbone, hold_weights: bool) -> BackboneEntry:
    weights = backbone.weights
    return BackboneEntry(
        name=backbone.name,
        size_px=backbone.size_px,
        pooling=backbone.pooling,
        sha256=weights.sha256,
        hub=weights.source if isinstance(weights.source, str) and not hold_weights else None,
    )


def fitted_to(spec: Spec, backbones: list[Backbone]) -> tuple[object, ...]:
    """The values in model.json that cannot change without the arrays."""
    return spec.classes, spec.turn_views, *(b.key for b in backbones)


def array_file(folder: Path, kind: str, sha256: str) -> Path:
    return folder / f"{kind}-{sha256[:16]}.safetensors"
