// The review page. Whatever the analyst does is done in turn, and the page moves on only once the server has stored it.
const KEPT_SCENES = 6, POLL_MS = 2000;
const scenes = new Map(), undoable = [];
let scene = null, feature = null, revision = 0, beforeTiles = null, hasLookalikes = false;
let turns = Promise.resolve(), waiting = 0, faults = 0;

// After a fault, keys that were pressed ahead are dropped: they were meant for another slick.
function inTurn(action) {
  const asked = faults;
  waiting++;
  turns = turns.then(() => asked === faults && action()).catch((error) => {
    faults++;
    say(error.message, true);
  }).finally(() => waiting--);
}

const viewer = new Viewer((picked, point) => {
  if (drawing.points) return drawing.set([...drawing.points, point]);
  const chosen = queue.kind === "tile" ? scene.nearestTile(point) : picked;
  if (chosen) inTurn(() => show(rowOf(chosen), false));
});
const queue = new Queue((row) => inTurn(() => show(row)));
const drawing = new Drawing(viewer);

function rowOf(one) {
  const row = { scene: scene.name, id: idOf(one), kind: kindOf(scene, one) };
  return queue.rows.find((listed) => listed.scene === row.scene && listed.id === row.id) ?? row;
}

function load(name) {
  const loading = scenes.get(name) ?? ask("scene", { name }).then((data) =>
    new Scene(data, (block) => address("block", { name, block, version: data.version })));
  loading.catch(() => scenes.delete(name));
  scenes.delete(name);
  if (scenes.size >= KEPT_SCENES) scenes.delete(scenes.keys().next().value);
  return scenes.set(name, loading).get(name);
}

const featureOf = (row) => (row.kind === "unmatched" && scene.unmatched.find((one) => idOf(one) === row.id)) || scene.find(row.id);

async function show(row, move = true) {
  await saveNote();
  drawing.set(null);
  const loaded = row ? await load(row.scene) : scene;
  scene = loaded;
  feature = row && featureOf(row);
  if (scene && queue.kind === "tile") queue.listTiles(scene);
  queue.select(row);
  describe(scene, feature);
  [byId("note").value, byId("label").value] = [feature?.properties.note ?? "", ""];
  if (scene && move) await viewer.show(scene, feature);
  else redraw();
  document.body.dataset.shown = feature ? idOf(feature) : "";
  prefetch(queue.following());
}

async function prefetch(row) {
  const next = row && (await load(row.scene).catch(() => null)), coming = next?.find(row.id);
  if (coming && next.picture) viewer.prepare(next, coming);
}

function redraw() {
  viewer.shown = new Set([...byId("controls").querySelectorAll(":checked")].map((box) => box.value));
  if (viewer.shown.has("tiles")) viewer.shown.add("alerts");
  if (!viewer.scene) return;
  Object.assign(viewer, { scene, chosen: feature }).draw();
}

// Takes in the scenes that have changed, whoever changed them. What is being typed stays.
async function absorb({ changed, rows }) {
  queue.update(Object.keys(changed), rows);
  for (const [name, data] of Object.entries(changed)) {
    const held = await scenes.get(name)?.catch(() => null);
    if (held && data?.version === held.version) Object.assign(held, data);
    else scenes.delete(name);
  }
  if (!(scene?.name in changed)) return;
  const before = scene;
  scene = await load(scene.name);
  const typing = byId("note").value !== (feature?.properties.note ?? "");
  feature = queue.current && featureOf(queue.current);
  if (!typing) byId("note").value = feature?.properties.note ?? "";
  if (queue.kind === "tile") queue.listTiles(scene);
  describe(scene, feature);
  await (scene === before ? redraw() : viewer.show(scene, feature));
}

async function store(verdict) {
  const seen = scene.history[verdict.id]?.findLast((entry) => !entry.undone)?.number ?? 0;
  const reply = await ask("verdict", {}, { scene: scene.name, version: scene.version, seen, ...verdict }).catch((error) => {
    throw new Error(`Not saved. ${error.message}`);
  });
  await absorb(reply);
  if (!reply.number) throw new Error("Not saved: this was changed meanwhile, as the history shows. To replace that, give your verdict again.");
  undoable.push({ number: reply.number, row: queue.current, scene: scene.name });
  byId("undo").disabled = false;
  return reply;
}

async function decide(review, label = "", moveOn = true) {
  if (!["slick", "lookalike", "tile"].includes(kindOf(scene, feature))) return;
  const title = byId("title").textContent;
  await store({ id: idOf(feature), review, label, note: byId("note").value.trim() });
  if (moveOn) byId("label").value = "";
  const saved = `Saved. ${title} → ${feature ? stateText(feature.properties) : "removed"}.`, next = moveOn && queue.following();
  say(moveOn && !next ? `${saved} Nothing more to review in this list.` : saved);
  if (next) await show(next);
}

const noteIsNew = () => !!feature && byId("note").value.trim() !== (feature.properties.note ?? "");

function saveNote() {
  const own = feature?.properties;
  if (!noteIsNew()) return;
  return decide(isTile(feature) ? "" : own.review || "", own.reviewed_label || "", false);
}

async function addSlick(outline) {
  await saveNote();
  const { id } = await store({ ...outline, review: "confirmed" }), added = scene.find(id);
  await show(rowOf(added), false);
  say(added.properties.origin === "drawn" ? "Saved. The slick is added, as confirmed." : "Saved. That is an outline of the scan's, which is now confirmed.");
}

function confirmShown() {
  if (kindOf(scene, feature) === "unmatched") return addSlick({ restore: idOf(feature), note: feature.properties.note });
  return feature && (isTile(feature) ? labelShown(feature.properties.label) : decide("confirmed"));
}

// The server knows which spellings name the slick's own class, and so confirm it.
const labelShown = (label) => label && decide("", label);

async function undo() {
  if (!undoable.length) return;
  await saveNote();
  await absorb(await ask("undo", {}, { scene: undoable.at(-1).scene, number: undoable.at(-1).number }));
  await show(undoable.pop().row);
  byId("undo").disabled = !undoable.length;
  say("Undone.");
}

async function refilter(row) {
  await saveNote();
  if (queue.kind === "lookalike" && !hasLookalikes) queue.update([], (await ask("lookalikes")).rows);
  hasLookalikes ||= queue.kind === "lookalike";
  if (queue.kind === "tile" && scene) queue.listTiles(scene);
  queue.refilter();
  await show(row ?? queue.rows[0], row?.kind !== "tile");
}

function toggleTiles() {
  const leaving = queue.kind === "tile", back = beforeTiles;
  if (!leaving) beforeTiles = { kind: queue.kind, row: queue.current };
  queue.filters.kind.value = leaving ? back?.kind ?? "scene" : "tile";
  return refilter(leaving ? back?.row : { scene: scene.name, kind: "tile", id: idOf(scene.nearestTile(viewer.marked)) });
}

function stepTile([east, north]) {
  const [x, y] = scene.point(feature);
  const ahead = scene.tiles.filter((tile) => {
    const [dx, dy] = scene.point(tile).map((at, axis) => at - [x, y][axis]);
    return tile !== feature && dx * east + dy * north >= Math.abs(dx * north - dy * east);
  });
  return ahead.length && show(rowOf(scene.nearestTile([x, y], ahead)));
}

async function poll() {
  try {
    const news = await ask("changes", { after: revision });
    if (byId("status").textContent === STOPPED) say("");
    if (news.problem) say(news.problem, true);
    if (news.revision > revision) inTurn(async () => {
      const changes = await ask("changes", { after: revision, rows: "yes" });
      revision = changes.revision;
      await absorb(changes);
    });
  } catch (error) {
    if (!byId("status").className) say(error.message, true);
  }
  setTimeout(poll, POLL_MS);
}

inTurn(async () => {
  const opened = await ask("queue"), { kind, state } = queue.filters, has = (wanted) => opened.rows.some(wanted);
  revision = opened.revision;
  if (!has((row) => row.kind === "slick")) kind.value = "scene";
  else if (!has((row) => row.kind === "slick" && !row.review)) state.value = "any";
  queue.update([], opened.rows);
  redraw();
  await refilter();
  const earlier = opened.rows.filter((row) => row.kind === "unmatched").length;
  say(earlier ? `Earlier verdicts that match no outline of the present scans: ${earlier}.` : `Verdicts are stored as given by ${opened.reviewer}.`);
  if (kind.value === "scene") say("There are no slicks here. Choose a scene, to review its tiles (T) or to draw one (M).");
  poll();
});
