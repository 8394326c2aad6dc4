// An outline that is being drawn, a corner for each click or tap.
class Drawing {
  constructor(viewer) {
    Object.assign(this, { viewer, points: null, layer: L.layerGroup().addTo(viewer.map) });
  }

  // `null` ends the drawing.
  set(points) {
    this.points = points;
    byId("drawing").hidden = !points;
    byId("finish").disabled = !(points?.length > 2);
    document.body.classList.toggle("drawing", !!points);
    this.viewer.map.doubleClickZoom[points ? "disable" : "enable"]();
    this.layer.clearLayers();
    const style = { color: STATE_COLOURS.confirmed, weight: 1.5, interactive: false }, corners = (points ?? []).map(toLeaflet);
    if (corners.length) this.layer.addLayer(L.polygon(corners, { ...style, fillOpacity: 0.08 }));
    for (const corner of corners) this.layer.addLayer(L.circleMarker(corner, { ...style, radius: 3 }));
  }

  get lonLats() {
    return this.points.map((point) => this.viewer.scene.plane.lonLat(point));
  }
}
