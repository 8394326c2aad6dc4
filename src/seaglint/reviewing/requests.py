"""What the review page sends."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

Corner = tuple[Annotated[float, Field(ge=-180, le=180)], Annotated[float, Field(ge=-90, le=90)]]
Ring = Annotated[list[Corner], Field(min_length=3, max_length=5000)]


class Write(BaseModel):
    scene: str
    version: str
    """Of the scan that the page showed."""
    id: str = ""
    """The slick or tile that it is about."""
    seen: dict[str, str] = {}
    """For each slick or tile, the last verdict or outline that the author saw. No later one is replaced."""


class VerdictRequest(Write):
    review: Literal["confirmed", "lookalike", "unsure", ""]
    label: str = ""


class NoteRequest(Write):
    note: str = Field(min_length=1)


class OutlineRequest(Write):
    """With `id`, it corrects that slick. With no `rings`, it draws the earlier outline of that id again."""

    rings: list[Ring] = Field([], max_length=1000)
    """A ring within another is a hole."""


class LeadRequest(Write):
    lead: str
    """Its key."""
    review: Literal["accepted", "rejected", ""]


class UndoRequest(Write):
    entries: list[str] = Field(min_length=1)


class ChangesQuery(BaseModel):
    after: int = Field(ge=0)
