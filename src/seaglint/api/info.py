"""`info`: a model and this machine, in words."""

from seaglint import __version__
from seaglint.filesystem import PathLike, cache_folder
from seaglint.model.card import facts, held_out
from seaglint.model.model import Model
from seaglint.model.store.folder import as_model
from seaglint.runtime.devices import describe_machine


def info(model: Model | PathLike | None = None) -> str:
    """Describe a model, and how this machine will run it.

    Args:
        model: A model, the path of its folder, or None for the starter.

    Returns:
        The text that `seaglint info` prints.

    Example:
        print(seaglint.info("model/"))
    """
    model = as_model(model)
    machine = f"Seaglint {__version__}, on {describe_machine()}. Cache: {cache_folder()}"
    parts = (f"{'Model:':16}{model.name}\n{facts(model)}", held_out(model), model.spec.notes.strip(), machine)
    return "\n\n".join(filter(None, parts))
