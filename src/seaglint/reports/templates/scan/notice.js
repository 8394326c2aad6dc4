// A slick's notice: one page to print, with its picture on a graticule.
const NOTICE_LEADS = 3;

function graticule(plane, [west, south, east, north]) {
  const shares = [...Array(41).keys()].map((step) => step / 40), [middle] = plane.lonLat([(west + east) / 2, (south + north) / 2]);
  const inside = shares.flatMap((u) => shares.map((v) => plane.lonLat([west + u * (east - west), south + v * (north - south)])));
  const [lon0, lat0, lon1, lat1] = boxOf(inside.map(([lon, lat]) => [middle + ((lon - middle + 540) % 360) - 180, lat]));
  const lines = (low, high, text, at) => {
    const step = [0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30].find((one) => (high - low) / one < 6) ?? 60;
    const first = Math.ceil(low / step), digits = Math.max(0, Math.ceil(-Math.log10(step)));
    return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step).map((angle) => ({
      text: text(((angle + 540) % 360) - 180, digits),
      points: Array.from({ length: 401 }, (_, index) => plane.project(at(angle, 1.1 * (index / 400) - 0.05))),
    }));
  };
  return {
    parallels: lines(lat0, lat1, latText, (lat, share) => [lon0 + share * (lon1 - lon0), lat]),
    meridians: lines(lon0, lon1, lonText, (lon, share) => [lon, lat0 + share * (lat1 - lat0)]),
  };
}

// A canvas with the box's pixels, north up at the plane's centre, and the means to draw on it in metres.
async function noticeMap(scene, plane, box, width, height) {
  const pixelM = Math.max((box[2] - box[0]) / width, (box[3] - box[1]) / height), canvas = element("canvas", { width, height });
  const [west, north] = [(box[0] + box[2] - width * pixelM) / 2, (box[1] + box[3] + height * pixelM) / 2];
  const picture = scene.picture && new Picture(scene.picture.blocks, plane), view = await picture?.sample(west, north, pixelM, width, height);
  if (view) shade(canvas, view, palette(await picture.stretchFor(box, height)));
  const pen = canvas.getContext("2d"), toPixel = ([x, y]) => [(x - west) / pixelM, (north - y) / pixelM];
  const stroke = (lines, strokeStyle, lineWidth) => {
    Object.assign(pen, { strokeStyle, lineWidth, lineJoin: "round" }).beginPath();
    for (const line of lines) line.forEach((point, index) => pen[index ? "lineTo" : "moveTo"](...toPixel(point)));
    pen.stroke();
  };
  const write = (text, x, y, textAlign) => {
    Object.assign(pen, { font: "22px system-ui, sans-serif", fillStyle: "#ffffffdd", strokeStyle: "#000", lineWidth: 3, textAlign });
    const length = pen.measureText(text).width;
    pen.fillRect(x - 5 - (textAlign === "right" ? length : 0), y - 22, length + 10, 28);
    Object.assign(pen, { fillStyle: "#000" }).fillText(text, x, y);
    pen.fillStyle = "#fff";
  };
  if (!view || view.missing) write("The picture is missing.", 20, height / 2, "left");
  return { canvas, pen, pixelM, toPixel, stroke, write, box: [west, north - height * pixelM, west + width * pixelM, north] };
}

const endsOf = (own) => (own.end1_lon == null ? [] : [[own.end1_lon, own.end1_lat], [own.end2_lon, own.end2_lat]]);

async function noticePicture(scene, slick, plane) {
  const [width, height] = [1400, 900], map = await noticeMap(scene, plane, scene.surroundings(slick, plane), width, height);
  const { pen, toPixel, stroke, write } = map, { parallels, meridians } = graticule(plane, map.box);
  stroke([...parallels, ...meridians].map((line) => line.points), "#ffffff90", 1.5);
  const start = (line) => line.points.map(toPixel).find(([x, y]) => x > 0 && x < width && y > 0 && y < height) ?? [];
  for (const line of parallels) if (start(line)[1] < height - 40 && start(line)[1] > 30) write(line.text, start(line)[0] + 8, start(line)[1] - 6, "left");
  for (const line of meridians) if (start(line)[0] < width - 120) write(line.text, start(line)[0] + 6, start(line)[1] - 8, "left");
  stroke(plane.rings(slick.geometry), STATE_COLOURS[slick.properties.review || ""], 2.5);
  for (const { geometry } of scene.targets) {
    Object.assign(pen, { strokeStyle: TARGET_COLOUR, lineWidth: 2.5 }).beginPath();
    pen.arc(...toPixel(plane.project(geometry.coordinates)), 12, 0, 2 * Math.PI);
    pen.stroke();
  }
  for (const { colour, line, place } of leadShapes(scene, slick, plane, NOTICE_LEADS)) {
    stroke([line], colour, 2.5);
    Object.assign(pen, { fillStyle: colour }).beginPath();
    pen.arc(...toPixel(place), 7, 0, 2 * Math.PI);
    pen.fill();
  }
  endsOf(slick.properties).forEach((end, index) => {
    const [x, y] = toPixel(plane.project(end));
    write(String(index + 1), x - 6, y - 18, "left");
  });
  const km = [500, 200, 100, 50, 20, 10, 5, 2, 1, 0.5, 0.2].find((one) => one * 1000 < 280 * map.pixelM) ?? 0.1;
  const bar = (km * 1000) / map.pixelM;
  write(`${distanceText(km)}   ↑ N`, width - 20, 34, "right");
  pen.strokeRect(width - 20 - bar, 46, bar, 7);
  pen.fillRect(width - 20 - bar, 46, bar, 7);
  return map.canvas;
}

async function showNotice(scene, slick) {
  const own = slick.properties, plane = new Plane(own.lon, own.lat), { Position: position, ...facts } = slickFacts(own);
  const around = scene.surroundings(slick, plane), name = classText((own.review === "confirmed" && own.reviewed_label) || own.label);
  const [picture, plain, whole] = await Promise.all([
    noticePicture(scene, slick, plane), noticeMap(scene, plane, around, 560, 360), noticeMap(scene, scene.plane, scene.box, 560, 360),
  ]);
  const [west, south, east, north] = padded(scene.surroundings(slick), 0, 24 * whole.pixelM);
  whole.stroke([[[west, south], [east, south], [east, north], [west, north], [west, south]]], "#ff5145", 3);
  const title = { confirmed: `Confirmed ${name} slick`, lookalike: "Dismissed as a look-alike" }[own.review] ?? `Possible ${name} slick`;
  const figure = (canvas, caption) => element("figure", {}, canvas, element("figcaption", {}, caption));
  const note = own.note?.length > 2000 ? `${own.note.slice(0, 2000)}… (slicks.csv has the rest)` : own.note;
  const ends = Object.fromEntries(endsOf(own).map((end, index) => [`End ${index + 1}`, nauticalText(end)]));
  byId("sheet").replaceChildren(
    element("h1", {}, title),
    element("p", { className: "where" }, `${position} · ${timeText(scene.time)}`),
    figure(picture, "The slick is outlined, its ends are numbered, and bright targets are ringed. Land is tan."),
    element("div", { className: "halves" },
      element("dl", {}, ...factRows({
        "On a chart": nauticalText([own.lon, own.lat]), ...ends, ...facts,
        Review: [stateText(own), signature(own)].filter(Boolean).join(", "),
      })),
      element("div", {}, figure(plain.canvas, "Without the outline."), figure(whole.canvas, "In the whole scene."))),
    element("div", { className: "leads" }, ...leadList(scene, slick, () => [], NOTICE_LEADS)),
    note ? element("p", { className: `note${note.length > 700 ? " long" : ""}` }, element("b", {}, "Note: "), note, ` (${own.noted_by.slice(0, 200)})`) : "",
    element("footer", {},
      `Slick ${own.slick_id}. ${[scene.source, `Model: ${scene.model}`].filter(Boolean).join(". ")}. Positions are on WGS 84, and NM is nautical miles. `,
      "Damping is how much darker the slick is than the sea around it. Radar shows smoothed sea, and cannot tell what smoothed it. A target or platform nearby is a lead, and no proof of a source."),
  );
  document.body.classList.add("noticing");
  byId("print").focus();
}

const hideNotice = () => document.body.classList.remove("noticing");
byId("print").onclick = () => print();
