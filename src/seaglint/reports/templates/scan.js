"use strict";
const byId = (id) => document.getElementById(id);
const { columns, tiles, opening, scan } = JSON.parse(byId("data").textContent);
const map = byId("map");
const names = {
  tile_id: "Tile", label: "Label", alert: "Alert", best_class: "Nearest class", confidence: "Confidence",
  typicality: "Typicality", problem: "Problem", lon: "Longitude", lat: "Latitude", sigma0_db: "Sigma0, dB",
  above_noise_db: "Above noise, dB", incidence: "Incidence, °", sea_share: "Share of sea",
};
const shown = new Set();
let chosen = null;

const value = (tile, name) => tile.values[columns.indexOf(name)];
const isShown = (code, alert) => shown.has(String(code)) || (alert && shown.has("alert"));

function outline(tile) {
  const polygon = document.createElementNS(map.namespaceURI, "polygon");
  polygon.setAttribute("points", tile.corners.join(" "));
  return polygon;
}

for (const tile of tiles) {
  const layer = byId(`layer-${tile.code}`);
  if (layer.dataset.tiles) layer.append(outline(tile));
  if (value(tile, "alert")) byId("layer-alert").append(outline(tile));
}

function filter() {
  shown.clear();
  for (const box of document.querySelectorAll("#legend input")) {
    if (box.checked) shown.add(box.value);
    byId(`layer-${box.value}`).style.display = box.checked ? "" : "none";
  }
  for (const row of document.querySelectorAll("#findings tbody tr")) row.hidden = !isShown(row.dataset.code, row.dataset.alert);
}

// Maps the unit square onto the tile, which radar geometry turns and mirrors.
function frame({ corners: [[x, y], [rightX, rightY], , [downX, downY]] }) {
  return new DOMMatrix([rightX - x, rightY - y, downX - x, downY - y, x, y]);
}

function tileAt(point) {
  let best = null, least = Infinity;
  for (const tile of tiles) {
    const { x, y } = frame(tile).inverse().transformPoint(point);
    if (Math.max(Math.abs(x - 0.5), Math.abs(y - 0.5)) > 0.5) continue;
    const distance = Math.hypot(x - 0.5, y - 0.5) + (isShown(tile.code, value(tile, "alert")) ? 0 : 1);
    if (distance < least) [best, least] = [tile, distance];
  }
  return best;
}

async function show(tile) {
  // Leaving the field first gives what was typed to the tile that it was meant for.
  byId("correction").blur();
  chosen = tile;
  byId("correction").value = value(tile, "reviewed_label");
  const image = tile.picture ? Object.assign(new Image(), { src: tile.picture }) : byId("sheet");
  await image.decode();
  if (chosen !== tile) return;
  const canvas = byId("picture"), pen = canvas.getContext("2d");
  const [xs, ys] = [0, 1].map((axis) => tile.corners.map((corner) => corner[axis]));
  const [west, north] = [Math.min(...xs), Math.min(...ys)];
  const scale = canvas.width / Math.max(Math.max(...xs) - west, Math.max(...ys) - north);
  const [top, left, height, width] = tile.picture ? [0, 0, image.height, image.width] : tile.box;
  pen.reset();
  pen.setTransform(new DOMMatrix().scale(scale).translate(-west, -north).multiply(frame(tile)));
  pen.drawImage(image, left, top, width, height, 0, 0, 1, 1);

  byId("values").replaceChildren();
  for (const [name, title] of Object.entries(names)) {
    const cell = value(tile, name) ?? "";
    if (cell === "") continue;
    const row = byId("values").insertRow();
    row.append(Object.assign(document.createElement("th"), { textContent: title }));
    row.insertCell().textContent = typeof cell === "number" ? Number(cell.toFixed(3)) : cell === true ? "yes" : cell || "no";
  }
  byId("chosen").setAttribute("points", tile.corners.join(" "));
  canvas.hidden = byId("correct").hidden = false;
  byId("hint").hidden = true;
}

map.addEventListener("click", (event) => {
  const tile = tileAt(new DOMPoint(event.clientX, event.clientY).matrixTransform(map.getScreenCTM().inverse()));
  if (tile) show(tile);
});
for (const button of document.querySelectorAll("#findings button")) {
  button.addEventListener("click", () => {
    show(tiles.find((tile) => value(tile, "tile_id") === button.value));
    map.scrollIntoView({ block: "nearest" });
  });
}
byId("legend").addEventListener("change", filter);
filter();
