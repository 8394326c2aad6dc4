"""The model folder. Arrays are named by their checksums, so replacing model.json switches models at once."""

import hashlib
import json
import re
import shutil
import zlib
from contextlib import ExitStack
from pathlib import Path

from pydantic import ValidationError
from safetensors import SafetensorError

from seaglint.errors import SeaglintError
from seaglint.model.card import card
from seaglint.model.model import Model
from seaglint.model.parts import Member
from seaglint.model.spec import FORMAT_VERSION, BackboneEntry, Manifest, Spec
from seaglint.model.store import migrate
from seaglint.model.store.serialise import pack, unpack
from seaglint.outputs import PathLike, atomic_file, refuse_overwrite, refuse_unwritable
from seaglint.runtime.backbone import Backbone
from seaglint.runtime.weights import Weights

STARTER = Path(__file__).parents[1] / "starter"
MANIFEST, CARD = "model.json", "MODEL_CARD.md"
_OURS = re.compile(
    r"(arrays|backbone|int8)-[0-9a-f]{16}\.safetensors"
    r"|\.(arrays-|backbone-|int8-|model\.|MODEL_CARD\.).*\.partial\..*"
)


def check_destination(folder: Path, overwrite: bool) -> None:
    """Refuse a folder that cannot take a model. What an interrupted first save left is no obstacle."""
    refuse_unwritable(folder)
    if not (folder.is_dir() and all(_OURS.fullmatch(path.name) for path in folder.iterdir())):
        refuse_overwrite(folder, overwrite)


def save(model: Model, folder: Path, overwrite: bool = False, *, hold_weights: bool = True) -> None:
    """Without `hold_weights`, weights from the hub are named instead of copied, as for the starter."""
    check_destination(folder, overwrite)
    members = tuple({"judge": member.judge, "fusion": member.fusion} for member in model.members)
    arrays = pack(
        {
            "members": members,
            "ledger": model.training_index,
            "calibration": model.calibration,
            "exits": model.exits,
            "format_2_exits": model.format_2_exits,
            "for": _fitted_to(model.spec, [member.backbone for member in model.members]),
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
    held = {_file(folder, "backbone", weights.sha256): weights for weights in backbones}
    arrays_file = _file(folder, "arrays", manifest.arrays_sha256)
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


def load(folder: PathLike | None = None) -> Model:
    """Open a model folder. With no folder, or "starter", the model that comes with Seaglint."""
    starter = folder is None or (str(folder) == "starter" and not Path("starter", MANIFEST).exists())
    place = STARTER if starter or folder is None else Path(folder)
    place = place.parent if place.name == MANIFEST else place
    manifest = _manifest(place / MANIFEST)
    file = _file(place, "arrays", manifest.arrays_sha256)
    content = file.read_bytes() if file.is_file() else b""
    if hashlib.sha256(content).hexdigest() != manifest.arrays_sha256:
        raise SeaglintError(f"{file}: missing or damaged. Copy the whole model folder again.")
    backbones = [_backbone(place, entry) for entry in manifest.backbones]
    spec = Spec(**{name: getattr(manifest, name) for name in Spec.model_fields})
    try:
        parts = migrate.unpack_old(content, backbones) if manifest.format_version < 3 else unpack(content)
        members = tuple(Member(b, **fitted) for b, fitted in zip(backbones, parts["members"], strict=True))
        fitted_shape = parts["calibration"].opinion.probabilities.shape[1:]
    except (SafetensorError, zlib.error, KeyError, TypeError, ValueError) as error:
        raise SeaglintError(
            f"{file}: does not belong with {MANIFEST}. Copy the model folder again."
        ) from error
    described = _fitted_to(spec, backbones)
    if (
        fitted_shape != (spec.views, len(members), len(spec.classes))
        or parts.get("for") != described
        or not {*spec.background, *spec.absent.values()} <= set(spec.classes)
        or "name" not in spec.recipe
    ):
        raise SeaglintError(
            f"{place / MANIFEST}: its classes, views, backbones or recipe were edited. "
            "Restore it, or train again."
        )
    return Model(
        spec,
        members,
        parts["ledger"],
        parts["calibration"],
        parts["exits"],
        "starter" if starter else place.resolve().name,
        parts["format_2_exits"],
    )


def as_model(model: Model | PathLike | None) -> Model:
    return model if isinstance(model, Model) else load(model)


def _fitted_to(spec: Spec, backbones: list[Backbone]) -> tuple[object, ...]:
    """The values in model.json that cannot change without the arrays."""
    return spec.classes, spec.turn_views, *(b.key for b in backbones)


def _file(folder: Path, kind: str, sha256: str) -> Path:
    return folder / f"{kind}-{sha256[:16]}.safetensors"


def _held(folder: Path, kind: str, sha256: str) -> Weights:
    file = _file(folder, kind, sha256)
    if not file.is_file():
        raise SeaglintError(f"{file}: missing. Copy the whole model folder again.")
    return Weights(sha256, file.resolve())


def _backbone(folder: Path, entry: BackboneEntry) -> Backbone:
    weights = Weights(entry.sha256, entry.hub) if entry.hub else _held(folder, "backbone", entry.sha256)
    return Backbone(entry.name, entry.size_px, entry.pooling, weights)


def _manifest(file: Path) -> Manifest:
    if not file.is_file():
        raise SeaglintError(f"{file.parent}: holds no {MANIFEST}. Give a folder written by seaglint train.")
    try:
        content = json.loads(file.read_bytes())
        version = content.get("format_version") if isinstance(content, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise SeaglintError(f"{file}: format {version} is from a newer Seaglint. Upgrade to open it.")
        return Manifest.model_validate(migrate.manifest(content))
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
        raise SeaglintError(f"{file}: not a Seaglint model ({cause}). Restore it, or train again.") from error
    except (ValueError, RecursionError) as error:
        raise SeaglintError(f"{file}: not valid JSON. Copy the model folder again.") from error
