// All that is chosen stands in the address, and the legend is read afresh, so the page is true after Back.
const blocks = JSON.parse(byId("blocks").textContent);
const scene = new Scene(JSON.parse(byId("scene").textContent), (name) => blocks[name]);
const go = (what, feature) => (location.hash = new URLSearchParams({ [what]: idOf(feature) }));
const viewer = new Viewer(async (feature, point) => {
  const { tile, finding, gap, hides } = feature ? {} : await scene.answerAt(point), picked = feature ?? finding ?? tile;
  history.pushState(null, "", `#${new URLSearchParams(picked ? { show: idOf(picked) } : {})}`);
  viewer.chosen = picked;
  describe(picked);
  if (gap) byId("title").textContent = "Not analysed";
  byId("facts").prepend(...factRows({ Why: gap, Wind: hides }));
  drawLegend();
});
viewer.numbers = new Map([...document.querySelectorAll("#slicks [data-id]")].map((link, index) => [link.dataset.id, index + 1]));

for (const cell of document.querySelectorAll("[data-measures]")) {
  const given = Object.entries(measuresOf(scene.find(cell.dataset.measures).properties)).filter(([, value]) => value);
  cell.textContent = given.map(([name, value]) => `${name.toLowerCase()} ${value}`).join(", ");
}

function drawLegend() {
  viewer.shown = new Set([...document.querySelectorAll("#legend input:checked")].map((box) => box.value));
  if (viewer.scene) viewer.draw();
}

function describe(feature) {
  const own = feature?.properties, reviewed = !own?.finding_id && (own?.review || own?.reviewed_label);
  const review = reviewed && { Review: stateText(own), By: signature(own) };
  const kind = () => (isTile(feature) ? "Tile" : scene.slicks.includes(feature) ? "Slick" : "Dark feature");
  byId("title").textContent = own?.finding_id ? `Finding: ${classText(own.label)}` : feature ? `${kind()} ${idOf(feature)}` : "The whole scene";
  byId("facts").replaceChildren(...(feature ? factRows({ ...factsOf(feature), ...review, Note: own.note, "Noted by": own.noted_by }) : []));
  byId("leads").replaceChildren(...leadList(scene, feature));
  byId("hint").hidden = !!feature;
  byId("open-notice").hidden = !scene.slicks.includes(feature);
  for (const link of document.querySelectorAll("a[data-id]")) {
    link.closest("tr")?.classList.toggle("current", !!feature && link.dataset.id === idOf(feature));
  }
}

async function follow() {
  const asked = new URLSearchParams(location.hash.slice(1)), feature = scene.find(asked.get("notice") ?? asked.get("show"));
  hideNotice();
  describe(feature);
  drawLegend();
  if (feature) byId("map").scrollIntoView({ block: "nearest" });
  await (feature && asked.has("notice") ? showNotice(scene, feature) : viewer.show(scene, feature));
  document.body.dataset.shown = feature ? idOf(feature) : "";
}

addEventListener("hashchange", follow);
addEventListener("pageshow", follow);
byId("legend").onchange = drawLegend;
byId("open-notice").onclick = () => go("notice", viewer.chosen);
byId("close-notice").onclick = () => go("show", scene.find(new URLSearchParams(location.hash.slice(1)).get("notice")));
byId("map").onkeydown = (event) => {
  if (!event.ctrlKey && !event.metaKey && viewer.press(event.key.toLowerCase())) event.preventDefault();
};
