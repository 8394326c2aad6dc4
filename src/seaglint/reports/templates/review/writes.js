// What the analyst stores. The page says "Saved", and moves on, only once the server has stored it.
const undoable = [];
let savedCharacters = 0;

// `again` repeats the action, if the analyst chooses to replace a decision that she had not seen.
async function store(path, content, again) {
  const reply = await ask(path, {}, { scene: scene.name, version: scene.version, seen, ...content }).catch((error) => {
    throw new Error(`Not saved. ${error.message}`);
  });
  await absorb([scene.name], reply.rows, reply.scene);
  if (reply.conflict) askToReplace(reply.id, again);
  if (!["note", "lead"].includes(path)) seen[reply.id] = scene.decisions[reply.id] ?? "";
  if (reply.entries.length) undoable.push({ entries: reply.entries, row: queue.current, scene: scene.name });
  showPanel();
  return reply;
}

function askToReplace(id, again) {
  const decision = scene.decisions[id] ?? "", theirs = scene.history[id].find((entry) => entry.id === decision);
  const what = theirs ? `${theirs.author} gave this at ${timeText(theirs.time)}: ${entryText(theirs, scene.find(id))}.` : "Its verdict was undone.";
  byId("question").textContent = `${what} You had not seen that when you opened it.`;
  byId("replace").onclick = () => inTurn(again);
  seen[id] = decision;
  byId("conflict").showModal();
  throw new Error("Not saved: this was changed meanwhile, as the history shows.");
}

async function decide(review, label = "", moveOn = true) {
  if (!["slick", "lookalike", "tile"].includes(kindOf(scene, feature))) return;
  await saveNote();
  const title = byId("title").textContent;
  await store("verdict", { id: idOf(feature), review, label }, () => decide(review, label, moveOn));
  byId("label").value = "";
  // Only a list of slicks or look-alikes is worked through. What was picked on the map stays in view.
  const inList = moveOn && ["slick", "lookalike"].includes(queue.kind) && queue.index >= 0, next = inList && queue.following();
  const saved = `Saved. ${title} → ${feature ? stateText(feature.properties) : "removed"}.`;
  say(inList && !next ? `${saved} Nothing more to review in this list.` : saved);
  if (next) await show(next);
}

async function decideOnLead({ key, title }, review) {
  await store("lead", { id: idOf(feature), lead: key, review });
  say(`Saved. The lead ${title} is ${review || "undecided"}.`);
}

const typedLabel = () => byId("label").value.trim();
// The server knows which spellings name the slick's own class, and so confirm it.
const labelShown = (label) => label && decide("", label);

function confirmShown() {
  if (kindOf(scene, feature) === "unmatched") return saveOutline({ id: idOf(feature) });
  return feature && (isTile(feature) ? labelShown(typedLabel() || finalLabel(feature.properties)) : decide("confirmed", typedLabel()));
}

// Stores the first `length` characters of the box. What is typed meanwhile stays there.
async function saveNote(length = Infinity) {
  const box = byId("note"), typed = box.value.slice(0, length);
  if (!typed.trim()) return;
  if (drawing.isNew) return say("The note will be stored with the drawing.");
  if (!feature) return;
  await store("note", { id: idOf(feature), note: typed.trim() });
  if (box.value.startsWith(typed)) box.setRangeText("", 0, typed.length, "preserve");
  savedCharacters += typed.length;
  say("Saved. The note is added.");
}

async function saveOutline(outline) {
  await saveNote();
  const { id } = await store("outline", outline, () => saveOutline(outline)), slick = scene.find(id);
  drawing.stop();
  feature = slick;
  await show(rowOf(slick), false);
  const isNew = slick.properties.origin === "drawn" && scene.history[id].filter((entry) => entry.kind === "outline").length === 1;
  say(isNew ? "Saved. The slick is added, as confirmed." : `Saved. The outline and its measures are replaced. ${stateText(slick.properties)}.`);
}

function finishDrawing() {
  if (!drawing.changed) return drawing.cancel();
  if (drawing.rings[0].length < 3) throw new Error("An outline needs three corners or more.");
  return saveOutline({ id: drawing.id, rings: drawing.lonLats });
}

async function undo() {
  if (drawing.rings) return drawing.takeBack();
  await saveNote();
  const last = undoable.at(-1);
  if (!last) return;
  const { version } = await load(last.scene);
  const reply = await ask("undo", {}, { scene: last.scene, version, entries: last.entries }).catch((error) => {
    throw new Error(`Not undone. ${error.message}`);
  });
  undoable.pop();
  await absorb([last.scene], reply.rows, last.scene === scene.name ? reply.scene : null);
  await show(last.row);
  const [{ kind }] = reply.scene.history[reply.id].filter((entry) => last.entries.includes(entry.id)), own = scene.find(reply.id)?.properties;
  say(`Undone: your ${kind}. ${own ? `It is now: ${[stateText(own), own.reviewer && `by ${own.reviewer}`].filter(Boolean).join(", ")}.` : ""}`);
}
