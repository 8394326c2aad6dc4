"""The state of a fine-tuning run between epochs, as safetensors."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import broadcast
from safetensors import SafetensorError
from safetensors.torch import load, save_file
from torch import nn

from seaglint.errors import SeaglintError
from seaglint.filesystem import atomic_file
from seaglint.progress import log
from seaglint.training.finetune import launch


@dataclass(frozen=True)
class Checkpoint:
    """Only the main process touches the file. accelerate's own would need a shared disk, and pickles."""

    file: Path
    modules: Mapping[str, nn.Module]
    optimiser: torch.optim.Optimizer
    scaler: torch.amp.GradScaler

    def save(self, validation_losses: list[float]) -> None:
        if launch.rank():
            return
        parts = {name: module.state_dict() for name, module in self.modules.items()}
        parts |= {f"moments {index}": state for index, state in self.optimiser.state_dict()["state"].items()}
        numbers = self.scaler.state_dict() | {"losses": validation_losses}
        parts["numbers"] = {key: torch.tensor(value, dtype=torch.float64) for key, value in numbers.items()}
        tensors = {
            f"{name}/{key}": value.detach().cpu().contiguous()
            for name, state in parts.items()
            for key, value in state.items()
        }
        with atomic_file(self.file) as scratch:
            try:
                save_file(tensors, scratch)
            except SafetensorError as error:
                raise SeaglintError(
                    f"{self.file}: cannot be written ({error}). Free some space, or set SEAGLINT_CACHE to "
                    "another folder."
                ) from error

    def restore(self) -> list[float]:
        """Load the saved state, if there is one, and give the validation loss of each finished epoch."""
        parts: dict[str, dict[str, torch.Tensor]] = {}
        for path, value in self._read().items():
            name, key = path.split("/", 1)
            parts.setdefault(name, {})[key] = value
        if not parts:
            return []
        numbers: dict[str, Any] = {key: value.tolist() for key, value in parts.pop("numbers").items()}
        for name, module in self.modules.items():
            module.load_state_dict(parts.pop(name))
        moments = {int(name.split()[1]): moment for name, moment in parts.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        # The fused optimiser pairs values by their position in memory, and the file keeps no layout.
        for parameter, moment in self.optimiser.state.items():
            for key in ("exp_avg", "exp_avg_sq"):
                moment[key] = torch.empty_like(parameter).copy_(moment[key])
        counts = {key: int(numbers[key]) for key in ("growth_interval", "_growth_tracker") if key in numbers}
        if counts:
            self.scaler.load_state_dict(numbers | counts)
        return list(numbers["losses"])

    def _read(self) -> dict[str, torch.Tensor]:
        content = self.file.read_bytes() if not launch.rank() and self.file.exists() else b""
        if (accelerator := launch.accelerator.get()) and (size := int(launch.gather(len(content))[0])):
            message = torch.frombuffer(bytearray(content or size), dtype=torch.uint8)
            content = broadcast(message.to(accelerator.device)).cpu().numpy().tobytes()
        try:
            return load(content) if content else {}
        except SafetensorError:
            log.warning("%s is damaged. Starting this member again.", self.file)
            return {}
