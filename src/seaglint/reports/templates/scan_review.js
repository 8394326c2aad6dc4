const field = byId("correction"), reviewed = columns.indexOf("reviewed_label");
let unsaved = false;

// A class keeps the spelling that it already has, so that "Oil" does not look like a new one.
function spelled(text) {
  const name = text.trim().replace(/\s+/g, " "), known = [...byId("classes").options].map((one) => one.value);
  const same = known.find((one) => one.toLowerCase() === name.toLowerCase());
  if (name && !same) byId("classes").append(new Option(name, name));
  return same ?? name;
}

function drawReview() {
  const done = tiles.filter((tile) => tile.values[reviewed]);
  byId("reviewed").replaceChildren(...done.map(outline));
  byId("progress").textContent = `Tiles reviewed: ${done.length}${unsaved ? ", not yet saved" : ""}.`;
}

field.addEventListener("input", () => {
  chosen.values[reviewed] = field.value.trim();
  unsaved = true;
  drawReview();
});
field.addEventListener("change", () => (field.value = chosen.values[reviewed] = spelled(field.value)));

byId("save").addEventListener("click", () => {
  const lines = tiles.map(({ geometry, values }) => {
    const properties = Object.fromEntries(columns.map((name, index) => [name, values[index]]));
    return JSON.stringify({ type: "Feature", geometry, properties });
  });
  const text = `${opening}${lines.join(",\n")}\n], "scan": ${JSON.stringify(scan)}}\n`;
  const href = URL.createObjectURL(new Blob([text], { type: "application/geo+json" }));
  Object.assign(document.createElement("a"), { href, download: "tiles.geojson" }).click();
  unsaved = false;
  drawReview();
});

byId("load").addEventListener("change", async ({ target }) => {
  const own = new Map(tiles.map((tile) => [value(tile, "tile_id"), tile]));
  try {
    const saved = JSON.parse(await target.files[0].text()).features.map((feature) => feature.properties);
    const labelled = saved.filter((one) => one.reviewed_label);
    // Saving would drop the labels of any other tile, perhaps over the very file that holds them.
    if (labelled.some((one) => own.has(one.tile_id) === false || one.tile_km !== scan.settings.tile_km)) throw Error();
    for (const one of labelled) own.get(one.tile_id).values[reviewed] ||= spelled(String(one.reviewed_label));
    if (chosen) field.value = chosen.values[reviewed];
    drawReview();
  } catch {
    byId("progress").textContent = "That file is not a review of these tiles. Choose this scan's tiles.geojson.";
  }
  target.value = "";
});

addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
drawReview();
