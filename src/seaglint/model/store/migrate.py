"""Open models of formats 1 and 2. Format 1 has no early exits. Format 2's int8 network is left out."""

from typing import Any

import numpy as np

from seaglint.model.parts import NO_CHIP
from seaglint.model.store.serialise import construct, unpack

TAGS = {
    "Bank": "QuantisedEmbeddings",
    "Judge": "OpenSetHead",
    "Ledger": "TrainingIndex",
    "Opinion": "ViewOutputs",
}
KEYS = {
    "bank": "embeddings",
    "scorers": "scores",
    "opinion": "outputs",
    "lead": "margin",
    "sharpness": "inverse_temperature",
}


def manifest(content: Any) -> Any:
    if isinstance(content, dict) and content.get("format_version") == 2:
        content.pop("int8_sha256", None)
    return content


def unpack_old(content: bytes) -> dict[str, Any]:
    spelled: list[str] = []

    def upgrade(tag: str, parts: dict[str, Any]) -> Any:
        if tag == "Stage":
            return parts
        if tag == "Exit":
            stage = parts.pop("stage")
            spelled.append(f"Exit(stage=Stage({_spell(stage)}), {_spell(parts)})")
            if stage.pop("int8"):
                return None
            parts["stage"] = construct("Stage", stage)
        if tag == "Ledger":
            parts["patch_hashes"] = np.zeros((len(parts["names"]), 64), np.uint64)
            parts["row_partners"] = np.full_like(parts["row_chips"], NO_CHIP)
            parts["row_labels"] = tuple(parts["labels"][chip] for chip in parts["row_chips"])
        if tag == "Opinion":
            # Unused: these models have no label cuts.
            parts["logits"] = np.zeros_like(parts["probabilities"])
        if tag == "Calibration":
            parts["present"] = np.eye(parts["opinion"].probabilities.shape[3], dtype=bool)[
                parts.pop("labels")
            ]
        if tag == "Judge":
            parts["classifier"] = parts.pop("head")
        return construct(TAGS.get(tag, tag), {KEYS.get(k, k): v for k, v in parts.items() if k != "int8"})

    parts = unpack(content, upgrade)
    return {
        "members": [{"head": one["judge"], "fusion": one["fusion"]} for one in parts["members"]],
        "training_index": parts["ledger"],
        "calibration": parts["calibration"],
        "exits": tuple(filter(None, parts.get("exits", ()))),
        "format_2_exits": "".join(spelled),
        "for": parts["for"][: 2 + len(parts["members"])],
    }


def _spell(parts: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in parts.items())
