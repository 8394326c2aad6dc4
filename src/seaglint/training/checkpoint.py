"""The state of a fine-tuning run between epochs, as safetensors."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import nn

from seaglint.files import atomic_file
from seaglint.progress import log


@dataclass(frozen=True)
class Checkpoint:
    file: Path
    modules: Mapping[str, nn.Module]
    optimiser: torch.optim.Optimizer
    scaler: torch.amp.GradScaler

    def save(self, validation_losses: list[float]) -> None:
        parts = {name: module.state_dict() for name, module in self.modules.items()}
        parts |= {f"moments {index}": state for index, state in self.optimiser.state_dict()["state"].items()}
        tensors = {
            f"{name}/{key}": value.detach().cpu().contiguous()
            for name, state in parts.items()
            for key, value in state.items()
        }
        notes = {"losses": json.dumps(validation_losses), "scaler": json.dumps(self.scaler.state_dict())}
        with atomic_file(self.file) as scratch:
            save_file(tensors, scratch, notes)

    def restore(self) -> list[float]:
        """Load the saved state, if there is one, and give the validation loss of each finished epoch."""
        if not self.file.exists():
            return []
        try:
            tensors = load_file(self.file)
        except SafetensorError:
            log.warning("%s is damaged. Starting this member again.", self.file)
            return []
        parts: dict[str, dict[str, torch.Tensor]] = {}
        for place, value in tensors.items():
            name, key = place.split("/", 1)
            parts.setdefault(name, {})[key] = value.clone()
        for name, module in self.modules.items():
            module.load_state_dict(parts.pop(name))
        moments = {int(name.split()[1]): state for name, state in parts.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        # The fused optimiser walks memory in order, so moments must be laid out as their parameters are.
        for parameter, state in self.optimiser.state.items():
            for key in ("exp_avg", "exp_avg_sq"):
                state[key] = torch.empty_like(parameter).copy_(state[key])
        # The fused optimiser pairs values by their place in memory, and the file keeps no layout.
        for parameter, state in self.optimiser.state.items():
            for key, value in state.items():
                if key != "step":
                    state[key] = torch.empty_like(parameter).copy_(value)
        with safe_open(self.file, "pt") as file:
            notes = file.metadata()
        if scaler := json.loads(notes["scaler"]):
            self.scaler.load_state_dict(scaler)
        return list(json.loads(notes["losses"]))
