"""A run that `accelerate launch` or `torchrun` started as several processes: how they meet and part."""

import logging
import os
from datetime import timedelta

from seaglint.errors import SeaglintError, UsageError
from seaglint.progress import log

PATIENCE = timedelta(minutes=30)
"""How long a process waits for another, which may be downloading weights or reading from a slower disk."""


def processes() -> int:
    # Slurm and MPI jobs hold ranks and world sizes too. Only those two launchers set this name.
    return int(os.environ["WORLD_SIZE"]) if "TORCHELASTIC_RUN_ID" in os.environ else 1


def is_main() -> bool:
    return processes() == 1 or os.environ["RANK"] == "0"


def join(device: str) -> None:
    """Meet the launcher's other processes, if there are any, and take this one's own GPU."""
    if processes() == 1:
        return
    import torch
    from accelerate import PartialState

    if device not in ("auto", "cuda", "cpu", "torch-cpu"):
        raise UsageError(
            f"--device {device}: each process takes a GPU of its own. "
            "Leave it out, and choose the GPUs with CUDA_VISIBLE_DEVICES."
        )
    on_gpus = device == "cuda" or (device == "auto" and torch.cuda.is_available())
    if on_gpus and (here := int(os.environ["LOCAL_WORLD_SIZE"])) > (gpus := torch.cuda.device_count()):
        raise UsageError(f"{here} processes were launched on {gpus} GPUs. Launch one for each GPU.")
    PartialState(cpu=not on_gpus, timeout=PATIENCE)
    if not is_main():
        log.setLevel(logging.ERROR)
    log.info("Fine-tuning in %d processes.", processes())


def refuse_other_jobs(identity: str, device: str) -> None:
    """Processes that read different chips would otherwise train on, and give a wrong model."""
    if processes() == 1:
        return
    from seaglint.runtime.torch.network import torch_device
    from seaglint.training.finetune.distributed import Team

    if not Team.on(torch_device(device)).agrees(identity):
        raise SeaglintError(
            "The processes differ in their chips, options or version of Seaglint. "
            "Give every machine the same data and the same command."
        )


def go_on_alone(work: str) -> None:
    """For `work` that is not shared: instead of `join`."""
    if processes() > 1:
        _end_others()
        log.warning("%s takes one process, so the launcher's others have ended.", work)


def dismiss() -> None:
    """End every process but the main one, once they have joined and the shared work is done."""
    if processes() > 1:
        from torch import distributed

        distributed.destroy_process_group()
        _end_others()


def _end_others() -> None:
    # Ending is safer than waiting: nothing can time out, and the rest of a script runs once.
    if not is_main():
        raise SystemExit(0)
    os.environ["WORLD_SIZE"] = "1"
