// The map of one scene. Leaflet's latitude and longitude are the plane's y and x here.
const ZOOMS_TO_DOUBLE = 2, TILE_PX = 256, FEWEST_PIXELS_SHOWN = 160, RETRY_MS = 1000;
const PLANE = L.extend({}, L.CRS.Simple, {
  scale: (zoom) => 2 ** (zoom / ZOOMS_TO_DOUBLE) / 4096,
  zoom: (scale) => ZOOMS_TO_DOUBLE * Math.log2(scale * 4096),
});
const SAMPLED_PX = TILE_PX * Math.min(Math.round(devicePixelRatio) || 1, 2);
const tileOf = (picture, { x, y, z }, metres = TILE_PX / PLANE.scale(z)) => picture.tile(x * metres, -y * metres, metres, SAMPLED_PX);
const toLeaflet = ([x, y]) => L.latLng(y, x);
const toBounds = ([west, south, east, north]) => L.latLngBounds([south, west], [north, east]);

// A scene as the pages get it, with its plane and its picture.
class Scene {
  constructor(data, address) {
    Object.assign(this, data);
    this.plane = new Plane(...data.centre);
    if (data.layout) this.picture = new Picture(new Blocks(data.layout, address), this.plane);
    this.box = this.picture?.box ?? padded(boxOf([[0, 0], ...this.unmatched.flatMap((one) => this.plane.rings(one.geometry).flat())]), 0.2, 5000);
    this.wholeBox = data.whole_footprint ? boxOf(this.plane.rings(data.whole_footprint).flat()) : this.box;
    if (data.whole_footprint) this.box = padded(this.box, 0.1, 0);
  }

  find(id) {
    return [...this.slicks, ...this.lookalikes, ...this.unmatched, ...this.tiles, ...this.findings].find((one) => idOf(one) === id);
  }

  point({ properties }) {
    return this.plane.project([properties.lon, properties.lat]);
  }

  // What to show of a feature: itself, and enough sea around it to compare.
  surroundings(feature, plane = this.plane) {
    const [first] = leadShapes(this, feature, plane, 1);
    return padded(boxOf([...plane.rings(feature.geometry).flat(), ...(first ? [first.place] : [])]), 0.2, FEWEST_PIXELS_SHOWN * (this.layout?.pixel_m ?? 50));
  }

  // The tile and the smallest outline that answer for a point, or in `gap` why none does. `hides` says why oil could not show there.
  async answerAt(point) {
    const within = (geometry) => geometry && holds(this.plane.rings(geometry), point);
    const { gap, hides } = (await this.picture?.surfaceAt(point)) ?? SURFACES[0];
    if (within(this.whole_footprint) && !within(this.footprint)) return { gap: SURFACES[3].gap };
    const tile = this.nearestTile(point, this.tiles.filter((one) => within(one.geometry)));
    const finding = this.findings.filter((one) => one.properties.mapped_by === "segmenter" && within(one.geometry))
      .sort((one, other) => one.properties.area_km2 - other.properties.area_km2)[0];
    return gap || !tile ? { gap: gap ?? "no tile covers it" } : { tile, finding, hides };
  }

  nearestTile([x, y], tiles = this.tiles) {
    const distances = tiles.map((tile) => this.point(tile)).map(([tileX, tileY]) => Math.hypot(tileX - x, tileY - y));
    return tiles[distances.reduce((best, distance, index) => (distance < distances[best] ? index : best), 0)];
  }
}

class Viewer {
  // `onPick` gets the feature that was clicked, if any, and the point.
  constructor(onPick) {
    const calm = { zoomAnimation: false, fadeAnimation: false, markerZoomAnimation: false, inertia: false };
    this.map = L.map("map", { crs: PLANE, attributionControl: false, keyboard: false, minZoom: 0, maxZoom: 26, ...calm });
    Object.assign(this, { onPick, shown: new Set(), views: new Map() });
    this.outlines = L.layerGroup().addTo(this.map);
    this.cross = L.marker([0, 0], { icon: L.divIcon({ className: "cross", iconSize: [15, 15] }), interactive: false, keyboard: false });
    L.control.scale({ imperial: false, maxWidth: 140 }).addTo(this.map);
    this.map.on("mousemove", ({ latlng }) => this.say([latlng.lng, latlng.lat]));
    this.map.on("mouseout", () => this.say(this.marked));
    this.map.on("click", (event) => this.pick(null, event));
    this.map.on("moveend", () => {
      byId("north").style.rotate = `${this.scene.plane.northAt(this.centre)}deg`;
      byId("map").classList.toggle("far", 2 * (this.scene.layout?.pixel_m ?? 50) * PLANE.scale(this.map.getZoom()) < 1);
    });
    new ResizeObserver(() => this.map.invalidateSize()).observe(byId("map"));
    byId("position").onclick = () => this.copy();
    byId("whole").onclick = () => this.press("w");
    byId("fit").onclick = () => this.press("f");
    for (const id of ["contrast", "brightness"]) byId(id).oninput = () => this.reshade();
  }

  get centre() {
    const { lat, lng } = this.map.getCenter();
    return [lng, lat];
  }

  // Resolves once the feature, or without one the whole scene, is on the screen.
  async show(scene, feature) {
    const box = feature ? scene.surroundings(feature) : scene.box, turn = (this.turn = {});
    const stretch = await scene.picture?.stretchFor(box, this.map.getSize().y);
    if (turn !== this.turn) return;
    this.pixels?.remove();
    this.views.clear();
    byId("missing").hidden = true;
    Object.assign(this, { scene, chosen: feature, stretch, pixels: scene.picture && this.pixelLayer(scene.picture) });
    this.reshade();
    this.map.fitBounds(toBounds(box), { animate: false });
    this.mark(feature ? scene.point(feature) : this.centre, false);
    this.draw();
    this.showKey();
    if (this.pixels) await new Promise((resolve) => this.pixels.once("load remove", resolve).addTo(this.map));
  }

  // Names the tints that this scene has.
  async showKey() {
    const { scene } = this, codes = new Set((await scene.picture?.blocks.mask)?.codes);
    if (scene.whole_footprint) codes.add(3);
    const named = SURFACES.filter((surface, code) => surface.name && codes.has(code));
    if (scene === this.scene) byId("key").replaceChildren(...named.map(({ name, tint }) => element("span", {}, swatch(`rgb(${tint(SEA_GREY)})`), name)));
  }

  // Says that pixels are missing, and loads them again until they come.
  retry() {
    const { pixels, scene } = this, stored = scene.layout.levels.length;
    byId("missing").hidden = false;
    byId("missing").textContent = stored ? "The picture is missing where it is red. Trying again…" : "The picture is missing: scan the scene again.";
    this.retrying ??= stored && setTimeout(async () => {
      this.retrying = null;
      if (pixels !== this.pixels) return this.pixels && [...this.views.values()].some((view) => view.missing) && this.retry();
      const stretch = await scene.picture.stretchFor(this.chosen ? scene.surroundings(this.chosen) : scene.box, this.map.getSize().y);
      if (pixels !== this.pixels) return;
      if (this.stretch?.missing) this.stretch = stretch;
      this.reshade();
      pixels.once("load", () => (byId("missing").hidden = ![...this.views.values()].some((view) => view.missing))).redraw();
    }, RETRY_MS) || null;
  }

  async fit(box) {
    this.map.fitBounds(toBounds(box), { animate: false });
    this.stretch = await this.scene.picture?.stretchFor(box, this.map.getSize().y);
    this.reshade();
  }

  // Samples what `show` will need, while the analyst is still looking at something else.
  async prepare(scene, feature) {
    const box = scene.surroundings(feature), zoom = this.map.getBoundsZoom(toBounds(box)), half = this.map.getSize().divideBy(2);
    const centre = this.map.project(toBounds(box).getCenter(), zoom);
    const [first, last] = [centre.subtract(half), centre.add(half)].map((corner) => corner.divideBy(TILE_PX).floor());
    await scene.picture.stretchFor(box, this.map.getSize().y);
    for (let y = first.y; y <= last.y; y++) {
      for (let x = first.x; x <= last.x; x++) await tileOf(scene.picture, { x, y, z: zoom });
      await new Promise(setTimeout);
    }
  }

  pixelLayer(picture) {
    const layer = L.gridLayer({ tileSize: TILE_PX, bounds: toBounds(picture.box), maxZoom: 26, updateWhenIdle: false });
    layer.createTile = (coordinates, done) => {
      const canvas = element("canvas", { width: SAMPLED_PX, height: SAMPLED_PX });
      tileOf(picture, coordinates).then((view) => {
        if (canvas.isConnected) shade(canvas, this.views.set(canvas, view).get(canvas), this.colours);
        if (view.missing && canvas.isConnected) this.retry();
        done(null, canvas);
      });
      return canvas;
    };
    return layer.on("tileunload", ({ tile }) => this.views.delete(tile));
  }

  reshade() {
    this.colours = this.stretch && palette(this.stretch, 2 ** byId("contrast").value, +byId("brightness").value);
    for (const [canvas, view] of this.views) shade(canvas, view, this.colours);
  }

  // `shown` names the layers: slicks, lookalikes, targets, tiles, alerts, and `class:` before a class.
  draw() {
    const { scene, shown, chosen } = this, isChosen = (feature) => chosen && idOf(feature) === idOf(chosen);
    const add = (feature, style, picked) => {
      const rings = scene.plane.rings(feature.geometry).map((ring) => ring.map(toLeaflet));
      const shape = L.polygon(rings, { fillOpacity: 0, weight: 1.2, interactive: !!picked, bubblingMouseEvents: false, ...style });
      shape.on("click", (event) => this.pick(feature, event)).on("mousemove", (event) => this.map.fire("mousemove", event));
      this.outlines.addLayer(shape);
    };
    this.outlines.clearLayers();
    if (scene.whole_footprint) {
      const parts = [scene.whole_footprint, scene.footprint].flatMap(({ type, coordinates }) => (type === "Polygon" ? [coordinates] : coordinates));
      const fillColor = `rgb(${SURFACES[3].tint(SEA_GREY)})`;
      add({ geometry: { type: "MultiPolygon", coordinates: parts } }, { stroke: false, fillColor, fillOpacity: 1, className: "outside" });
    }
    if (scene.bbox) add({ geometry: scene.bbox }, { color: "#fff", dashArray: "8 5", className: "box" });
    if (shown.has("tiles")) {
      const grid = { type: "MultiPolygon", coordinates: scene.tiles.flatMap(({ geometry: one }) => (one.type === "Polygon" ? [one.coordinates] : one.coordinates)) };
      add({ geometry: grid }, { color: "#fff", weight: 0.6, opacity: 0.4, className: "grid" });
    }
    for (const finding of scene.findings) {
      const { label, alert } = finding.properties, style = { color: scene.colours[label] ?? "#fff", className: "finding" };
      if (shown.has(`class:${label}`)) add(finding, { ...style, fillOpacity: 0.07 });
      if (isChosen(finding)) add(finding, { ...style, weight: 2.4, className: "chosen" });
      if (alert && shown.has("alerts")) add(finding, { color: "#f000ff", weight: 2, className: "alert" });
    }
    for (const tile of scene.tiles) {
      if (isChosen(tile)) add(tile, { color: "#fff", weight: 2, className: "chosen" });
      else if (tile.properties.reviewed_label && shown.has("tiles")) add(tile, { color: "#fff", dashArray: "4 4", className: "relabelled" });
    }
    const setAside = scene.lookalikes.filter((one) => one.properties.review !== "confirmed");
    for (const [layer, features, dashArray] of [["slicks", scene.unmatched, "1 5"], ["lookalikes", setAside, "4 4"], ["slicks", scene.slicks]]) {
      for (const feature of features.filter((one) => shown.has(isChosen(one) ? "slicks" : layer))) {
        const color = STATE_COLOURS[feature.properties.review || (layer === "lookalikes" ? "lookalike" : "")];
        const weight = isChosen(feature) ? 1.8 : 1.2, opacity = !chosen || isChosen(feature) ? 1 : 0.6;
        add(feature, { color, dashArray, weight, opacity, className: `${layer}${isChosen(feature) ? " chosen" : ""}` }, true);
      }
    }
    for (const { colour: color, line, place } of leadShapes(scene, chosen, scene.plane)) {
      const style = { color, weight: 1.6, interactive: false, className: "lead" };
      this.outlines.addLayer(L.polyline(line.map(toLeaflet), { ...style, dashArray: "7 4" }));
      this.outlines.addLayer(L.circleMarker(toLeaflet(place), { ...style, radius: 4, fillOpacity: 1 }));
    }
    // From afar a slick may be smaller than a pixel, so each has a tag.
    for (const slick of shown.has("slicks") ? scene.slicks : []) {
      const { review, grade } = slick.properties, html = element("b", {}, this.numbers?.get(idOf(slick)) ?? grade ?? "+");
      html.style.background = STATE_COLOURS[review || ""];
      const icon = L.divIcon({ html, className: "tag", iconSize: null }), tag = L.marker(toLeaflet(scene.point(slick)), { icon, keyboard: false });
      this.outlines.addLayer(tag.on("click", (event) => this.pick(slick, event)));
    }
    for (const { geometry } of shown.has("targets") ? scene.targets : []) {
      const style = { radius: 7, color: TARGET_COLOUR, weight: 1.2, fill: false, interactive: false, className: "target" };
      this.outlines.addLayer(L.circleMarker(toLeaflet(scene.plane.project(geometry.coordinates)), style));
    }
  }

  pick(feature, { latlng }) {
    this.mark([latlng.lng, latlng.lat]);
    this.onPick(feature, this.marked);
  }

  // The position that stays on show, and is copied, while the pointer is off the map.
  mark(point, visibly = true) {
    this.say((this.marked = point));
    this.cross.setLatLng(toLeaflet(point))[visibly ? "addTo" : "removeFrom"](this.map);
  }

  say(point) {
    if (point) byId("lonlat").textContent = positionText(this.scene.plane.lonLat(point));
  }

  async copy() {
    await navigator.clipboard.writeText(byId("lonlat").textContent);
    byId("copy").textContent = "Copied";
    setTimeout(() => (byId("copy").textContent = "Copy"), 1200);
  }

  // Acts on the keys that every map has, and says whether this was one.
  press(key) {
    const pan = (x, y) => () => {
      this.map.panBy([x * 120, y * 120], { animate: false });
      this.mark(this.centre);
    };
    const slide = (id, by) => () => (byId(id).stepUp(by), this.reshade());
    const action = {
      arrowleft: pan(-1, 0), arrowright: pan(1, 0), arrowup: pan(0, -1), arrowdown: pan(0, 1),
      "+": () => this.map.zoomIn(), "=": () => this.map.zoomIn(), "-": () => this.map.zoomOut(),
      "[": slide("contrast", -2), "]": slide("contrast", 2), ",": slide("brightness", -2), ".": slide("brightness", 2),
      f: () => this.fit(this.chosen ? this.scene.surroundings(this.chosen) : this.scene.box),
      w: () => this.fit(this.scene.wholeBox),
      y: () => this.copy(),
    }[key];
    if (this.scene) action?.();
    return !!action;
  }
}
