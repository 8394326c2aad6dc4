"""Open a model folder."""

import hashlib
import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from isal import isal_zlib
from pydantic import ValidationError
from safetensors import SafetensorError

from seaglint.errors import SeaglintError
from seaglint.filesystem import PathLike
from seaglint.model.model import Model
from seaglint.model.parts import Member
from seaglint.model.spec import FORMAT_VERSION, BackboneEntry, Manifest, Spec
from seaglint.model.store import migrate
from seaglint.model.store.serialise import UnknownPartError, unpack
from seaglint.model.store.write import MANIFEST, STORED_FIELDS, array_file, fitted_to, save
from seaglint.openset.scores import SCORES
from seaglint.runtime.backbone import Backbone
from seaglint.runtime.segmenter.weights import PACKAGED
from seaglint.runtime.weights import Weights

STARTER = Path(__file__).parents[1] / "starter"


def load(folder: PathLike | None = None) -> Model:
    """Open a stored model.

    Args:
        folder: The model's folder. None, or "starter", gives the model that comes with Seaglint.

    Returns:
        The Model. Its networks are compiled when it is first used.

    Example:
        seaglint.load("model/").classes
    """
    starter = folder is None or (str(folder) == "starter" and not Path("starter", MANIFEST).exists())
    path = STARTER if starter or folder is None else Path(folder)
    path = path.parent if path.name == MANIFEST else path
    manifest = _manifest(path / MANIFEST)
    file = array_file(path, "arrays", manifest.arrays_sha256)
    content = file.read_bytes() if file.is_file() else b""
    if hashlib.sha256(content).hexdigest() != manifest.arrays_sha256:
        raise SeaglintError(f"{file}: missing or damaged. Copy the whole model folder again.")
    backbones = [_backbone(path, entry, manifest) for entry in manifest.backbones]
    spec = Spec(**{name: getattr(manifest, name) for name in Spec.model_fields})
    try:
        parts = migrate.unpack_old(content) if manifest.format_version < 3 else unpack(content)
        members = tuple(Member(b, **fitted) for b, fitted in zip(backbones, parts["members"], strict=True))
        fitted_shape = parts["calibration"].outputs.probabilities.shape[1:]
        if unknown := {name for member in members for name in member.fusion.names} - set(SCORES):
            raise UnknownPartError(min(unknown))
    except UnknownPartError as error:
        raise SeaglintError(
            f'{path}: made with "{error}", which is not part of Seaglint. Import the code that adds it first.'
        ) from error
    except (SafetensorError, isal_zlib.error, KeyError, TypeError, ValueError) as error:  # type: ignore[misc]
        raise SeaglintError(
            f"{file}: does not belong with {MANIFEST}. Copy the model folder again."
        ) from error
    described = fitted_to(spec, backbones)
    if (
        fitted_shape != (spec.views, len(members), len(spec.classes))
        or parts.get("for") != described
        or not {*spec.background, *spec.absent.values()} <= set(spec.classes)
        or "name" not in spec.recipe
    ):
        raise SeaglintError(
            f"{path / MANIFEST}: its classes, views, backbones or recipe were edited. "
            "Restore it, or train again."
        )
    fitted = {name: parts[key] for name, key in STORED_FIELDS.items() if key in parts}
    return Model(spec, members, name="starter" if starter else path.resolve().name, **fitted)


def as_model(model: Model | PathLike | None) -> Model:
    return model if isinstance(model, Model) else load(model)


def _held(folder: Path, kind: str, sha256: str) -> Weights:
    file = array_file(folder, kind, sha256)
    if not file.is_file():
        raise SeaglintError(f"{file}: missing. Copy the whole model folder again.")
    return Weights(sha256, file.resolve())


def _backbone(folder: Path, entry: BackboneEntry, spec: Spec) -> Backbone:
    weights = Weights(entry.sha256, entry.hub) if entry.hub else _held(folder, "backbone", entry.sha256)
    segmenter = None
    if own := entry.segmenter:
        held = (
            Weights(own.sha256, PACKAGED)
            if folder.resolve() == STARTER.resolve()
            else _held(folder, "segmenter", own.sha256)
        )
        segmenter = Backbone.of_segmenter(held, own.size_px)
    return Backbone(entry.name, entry.size_px, entry.pooling, weights, spec.preparation.method, segmenter)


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


def save_as_starter(model: Model) -> None:
    """Replace the package's own model, with none of the backups and records that a user's folder gets."""
    with TemporaryDirectory() as scratch:
        save(model, made := Path(scratch, "starter"), hold_weights=False)
        shutil.rmtree(STARTER)
        shutil.copytree(made, STARTER, ignore=shutil.ignore_patterns(".*"))
