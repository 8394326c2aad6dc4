"""The times that a wind file holds, and the steps that a scene's time falls between."""

import re
from collections.abc import Collection, Hashable
from typing import TYPE_CHECKING

import numpy as np

from seaglint.errors import SeaglintError

if TYPE_CHECKING:
    from xarray import Dataset, Variable

_LEAD_TIME = re.compile(r"step|lead_?time|forecast_period")


def valid_times(dataset: "Dataset", dims: Collection[Hashable]) -> "Variable":
    """The time that the wind holds for, along some of `dims`. A forecast's is its start plus its lead."""
    import pandas as pd

    along = {
        str(name).lower(): variable.to_base_variable()
        for name, variable in dataset.variables.items()
        if set(variable.dims) <= set(dims)
    }
    dated = {name: times for name, times in along.items() if times.dtype.kind == "M"}
    if not (dated := {name: times for name, times in dated.items() if not np.isnat(times.values).all()}):
        if any("time" in name for name in along):
            raise SeaglintError("its times are no dates. Give them CF units and a standard calendar.")
        raise SeaglintError("it has no time. Give it a time coordinate, with CF units.")

    def is_start(name: str) -> bool:
        return "ref" in f"{name} {dated[name].attrs.get('standard_name')}"

    name = min(
        dated, key=lambda name: (name != "valid_time", is_start(name), -dated[name].ndim, name != "time")
    )
    times = dated[name]
    for key, lead in along.items():
        is_lead = _LEAD_TIME.fullmatch(lead.attrs.get("standard_name", key)) and "units" in lead.attrs
        if is_lead and (is_start(name) or not set(lead.dims) <= set(times.dims)):
            duration = pd.to_timedelta(lead.values.ravel(), lead.attrs["units"]).to_numpy()
            return times + lead.copy(data=duration.reshape(lead.shape))
    return times


def steps_around(
    times: "Variable", moment: np.datetime64, longest_step_h: float, nearest_h: float
) -> list[tuple[dict[Hashable, int], float]]:
    """The steps to either side of `moment`, or the nearest alone, each with its weight."""
    hours = (times.values.ravel() - moment) / np.timedelta64(1, "h")
    ago, ahead = np.where(hours <= 0, -hours, np.inf), np.where(hours > 0, hours, np.inf)
    if ago.min() > 0 and (gap := ago.min() + ahead.min()) <= longest_step_h:
        weights = {ago.argmin(): ahead.min() / gap, ahead.argmin(): ago.min() / gap}
    elif abs(hours[nearest := np.minimum(ago, ahead).argmin()]) <= nearest_h:
        weights = {nearest: 1.0}
    else:
        raise SeaglintError(
            f"the scene is of {moment}Z, and its nearest time is "
            f"{np.datetime_as_string(times.values.ravel()[nearest], 's')}Z. "
            "Download the hours around the scene's."
        )
    return [
        (dict(zip(times.dims, map(int, np.unravel_index(index, times.shape)), strict=True)), weight)
        for index, weight in weights.items()
    ]
