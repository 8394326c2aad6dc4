"""What the review page sends."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

Corner = tuple[Annotated[float, Field(ge=-180, le=180)], Annotated[float, Field(ge=-90, le=90)]]


class VerdictRequest(BaseModel):
    """A verdict on the slick or tile `id`, on a drawn `outline`, or on an earlier outline to `restore`."""

    scene: str
    version: str
    id: str = ""
    outline: list[Corner] | None = Field(None, min_length=3, max_length=5000)
    restore: str = ""
    review: Literal["confirmed", "lookalike", "unsure", ""]
    label: str = ""
    note: str = ""
    seen: int = 0
    """The verdict that the page showed, so that one from another tab is not replaced unseen."""


class UndoRequest(BaseModel):
    scene: str
    number: int


class ChangesQuery(BaseModel):
    after: int = Field(ge=0, lt=2**62)
    rows: bool = False
