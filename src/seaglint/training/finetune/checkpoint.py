"""The state of a fine-tuning run between epochs, as safetensors."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import nn

from seaglint.errors import SeaglintError
from seaglint.outputs import atomic_file
from seaglint.progress import log
from seaglint.training.finetune.distributed import State, Team


@dataclass(frozen=True)
class Checkpoint:
    """Only the team's main process touches the file, so its machines need share no disk."""

    file: Path
    modules: Mapping[str, nn.Module]
    optimiser: torch.optim.Optimizer
    scaler: torch.amp.GradScaler
    team: Team

    def save(self, validation_losses: list[float]) -> None:
        if self.team.rank:
            return
        tensors, notes = self._state(validation_losses)
        with atomic_file(self.file) as scratch:
            try:
                save_file(tensors, scratch, notes)
            except SafetensorError as error:
                raise SeaglintError(
                    f"{self.file}: cannot be written ({error}). Free some space, or set SEAGLINT_CACHE to "
                    "another folder."
                ) from error

    def restore(self) -> list[float]:
        """Load the saved state, if there is one, and give the validation loss of each finished epoch."""
        state = ({}, {}) if self.team.rank else self._read()
        if self.team.size > 1:
            state = self.team.from_main(state or self._state([]))
        if state is None:
            return []
        tensors, notes = state
        parts: dict[str, dict[str, torch.Tensor]] = {}
        while tensors:
            place, value = tensors.popitem()
            name, key = place.split("/", 1)
            parts.setdefault(name, {})[key] = value.clone()
        for name, module in self.modules.items():
            module.load_state_dict(parts.pop(name))
        moments = {int(name.split()[1]): moment for name, moment in parts.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        # The fused optimiser pairs values by their place in memory, and the file keeps no layout.
        for parameter, moment in self.optimiser.state.items():
            for key in ("exp_avg", "exp_avg_sq"):
                moment[key] = torch.empty_like(parameter).copy_(moment[key])
        if scaler := json.loads(notes["scaler"]):
            self.scaler.load_state_dict(scaler)
        return list(json.loads(notes["losses"]))

    def _state(self, validation_losses: list[float]) -> State:
        parts = {name: module.state_dict() for name, module in self.modules.items()}
        parts |= {f"moments {index}": state for index, state in self.optimiser.state_dict()["state"].items()}
        tensors = {
            f"{name}/{key}": value.detach().cpu().contiguous()
            for name, state in parts.items()
            for key, value in state.items()
        }
        notes = {"losses": json.dumps(validation_losses), "scaler": json.dumps(self.scaler.state_dict())}
        return tensors, notes

    def _read(self) -> State | None:
        if not self.file.exists():
            return None
        try:
            with safe_open(self.file, "pt") as file:
                return load_file(self.file), file.metadata()
        except SafetensorError:
            log.warning("%s is damaged. Starting this member again.", self.file)
            return None
