"""Search a STAC catalogue for the Sentinel-1 products over an area."""

import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin

import shapely
from pystac_client import ItemSearch
from pystac_client.stac_api_io import StacApiIO
from shapely.errors import ShapelyError

from seaglint.catalogues.catalogue import COLLECTION, Catalogue
from seaglint.catalogues.http import Answer, BadAnswer, fetch
from seaglint.catalogues.items import FAULTS, Item
from seaglint.errors import SeaglintError, UsageError
from seaglint.progress import log
from seaglint.readers.time_range import TimeRange
from seaglint.scenes.area import Area
from seaglint.scenes.box import Box

PAGE_ITEMS, MAX_ITEMS, MAX_IDLE_PAGES = 100, 50_000, 20
Page = dict[str, Any]


def search(catalogue: Catalogue, area: Area, when: TimeRange) -> list[Item]:
    """Every item that touches the area within that time. One slice may be among them several times."""
    found: dict[str, Item] = {}
    for box in _boxes(area):
        # Catalogues are asked only for a box and a time, and their answers are checked: some ignore a filter.
        for item in _items(catalogue, bbox=box, datetime=(when.start, when.end)):
            if when.meets(item.start, item.end) and area.touches(item.footprint):
                found[item.id + item.processed] = item
    return list(found.values())


def item_of(catalogue: Catalogue, item_id: str) -> Item:
    for item in _items(catalogue, ids=[item_id]):
        if item.id == item_id:
            return item
    raise SeaglintError(
        f"{catalogue.name} no longer lists {item_id}. Scan that pass again, with --overwrite."
    )


class _Pages(StacApiIO):
    """pystac-client's own paging would end at an empty page, and retries no failed answer."""

    def get_pages(
        self, url: str, method: str | None = None, parameters: Page | None = None
    ) -> Iterator[Page]:
        link: Page | None = {"href": url, "method": method, "body": parameters}
        seen, idle = set[str](), 0
        while link:
            url, posted = urljoin(url, str(link.get("href"))), str(link.get("method")).upper() == "POST"
            body = (parameters or {} if link.get("merge") else {}) | (link.get("body") or {})
            request: Page = {"method": "POST", "json": body} if posted else {}
            page = fetch(url, _page_in, "a list of passes", headers=link.get("headers") or {}, **request)
            ids = {str(feature.get("id")) for feature in page["features"]}
            idle = idle + 1 if ids <= seen else 0
            seen |= ids
            if idle > MAX_IDLE_PAGES:
                raise SeaglintError("its pages never end. Try again later, or try another --catalogue.")
            if len(seen) > MAX_ITEMS:
                raise UsageError(
                    f"over {MAX_ITEMS:,} products match. Ask for a shorter time, or a smaller area."
                )
            if ids:
                yield page
            link = next((one for one in page.get("links") or () if one.get("rel") == "next"), None)


def _items(catalogue: Catalogue, **query: Any) -> Iterator[Item]:
    catalogue.remember()
    asked = ItemSearch(
        catalogue.search_url, stac_io=_Pages(), collections=[COLLECTION], limit=PAGE_ITEMS, **query
    )
    try:
        for feature in asked.items_as_dicts():
            try:
                if item := Item.of(feature, catalogue.search_url):
                    yield item
                else:
                    log.info("%r has no VV or HH band, so it is left out.", feature["id"])
            except (*FAULTS, ShapelyError):
                log.warning(
                    "%r lacks its time, its outline or its files, so it is left out.", feature.get("id")
                )
    except SeaglintError as error:
        raise type(error)(f"The catalogue {catalogue.name}: {error}") from None


def _page_in(answer: Answer) -> Page:
    try:
        page = json.loads(answer.content)
        if all(isinstance(one, dict) for one in (*page["features"], *(page.get("links") or ()))):
            return dict(page)
    except FAULTS:
        pass
    raise BadAnswer("its answer is not a list of STAC items")


def _boxes(area: Area) -> list[Box]:
    """One around the area or, if that would reach around the globe, one for each hemisphere."""
    west, _, east, _ = area.shape.bounds
    halves = [area.shape & shapely.box(edge, -90, edge + 180, 90) for edge in (-180, 0)]
    return [part.bounds for part in (halves if east - west > 180 else [area.shape]) if part.area]
