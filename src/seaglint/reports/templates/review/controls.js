// The review page's keys and buttons.
const step = (by) => () => queue.rows[queue.index + by] && show(queue.rows[queue.index + by]);
const ACTIONS = {
  c: confirmShown, d: () => decide("lookalike"), u: () => decide("unsure"), r: () => decide("", "", false), z: undo,
  j: step(1), k: step(-1), t: toggleTiles, m: () => drawing.set([]), "?": () => byId("help").showModal(),
  p: async () => (await saveNote(), showNotice(scene, feature)),
};
const FIELDS = { n: byId("note"), l: byId("label"), q: queue.filters.kind };
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, 1], arrowdown: [0, -1] };
const control = (key) => [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key === key);
const act = (key) => inTurn(() => !control(key)?.disabled && (ACTIONS[key] ? ACTIONS[key]() : labelShown(control(key)?.value)));
let typedAhead = null;
// A filter that was set by the pointer gives the keys back at once; one reached by keyboard keeps them until Escape.
let viaPointer = false;

// Text that is begun while the last verdict is still being stored belongs to the next slick.
function focusInTurn(field) {
  const asked = faults;
  typedAhead = [];
  turns = turns.then(() => {
    const keys = asked === faults ? typedAhead : [];
    typedAhead = null;
    field.focus();
    for (const { key, shiftKey } of keys) {
      const target = document.activeElement;
      if (typedAhead) typedAhead.push({ key, shiftKey });
      else if (!press({ key, shiftKey, target }) && target.matches("textarea, [type=text]")) {
        target.value = key === "Backspace" ? target.value.slice(0, -1) : target.value + (key.length === 1 ? key : "");
      }
    }
  });
}

function pressInField({ key, target, shiftKey, isComposing }) {
  if (isComposing || !(key === "Escape" || (key === "Enter" && !shiftKey && target.type !== "select-one"))) return false;
  const label = target.id === "label" && key === "Enter" && target.value.trim();
  if (label) inTurn(() => labelShown(label));
  byId("map").focus();
  return true;
}

// Says whether the key was the review page's.
function press(event) {
  const key = event.key.toLowerCase(), { target } = event;
  if (document.body.classList.contains("noticing")) return key === "escape" && (byId("close-notice").click(), true);
  if (byId("help").open) return false;
  if (["tab", "q"].includes(key)) viaPointer = false;
  if (target.matches("textarea, [type=text], [type=date]") || (target.matches("select") && !viaPointer)) return pressInField(event);
  // Many keyboards need Alt or AltGr for [ and ].
  if ((event.metaKey || event.ctrlKey || event.altKey) && !"z[]".includes(key)) return false;
  if (key in ARROWS && target.matches("[type=range], select")) return false;
  const sketching = drawing.points && { enter: "finish", backspace: "step-back", escape: "cancel" }[key];
  if (sketching) byId(sketching).click();
  else if (key in ARROWS && queue.kind === "tile" && feature && !event.shiftKey && !drawing.points) inTurn(() => stepTile(ARROWS[key]));
  else if (control(key)?.type === "checkbox") control(key).click();
  else if (viewer.press(key)) return true;
  else if (drawing.points) return false;
  else if (key in FIELDS) focusInTurn(FIELDS[key]);
  else if (!(key in ACTIONS || /^[1-9]$/.test(key))) return false;
  // A key that is held down must not give verdicts on slicks unseen, nor run on once it is let go.
  else if (!event.repeat || ("jk".includes(key) && !waiting)) act(key);
  return true;
}

addEventListener("keydown", (event) => (typedAhead ? typedAhead.push(event) : press(event)) && event.preventDefault());
addEventListener("pointerdown", () => (viaPointer = true));
byId("actions").onclick = ({ target, detail }) => {
  const button = target.closest("button");
  if (button) button.dataset.key ? act(button.dataset.key) : inTurn(() => labelShown(button.value));
  if (button && detail) button.blur();
};
byId("note").onblur = () => inTurn(saveNote);
byId("undo").onclick = () => act("z");
byId("open-help").onclick = ACTIONS["?"];
byId("close-notice").onclick = () => (hideNotice(), byId("map").focus());
byId("finish").onclick = () => inTurn(() => drawing.points && addSlick({ outline: drawing.lonLats }));
byId("step-back").onclick = () => drawing.set(drawing.points.slice(0, -1));
byId("cancel").onclick = () => drawing.set(null);
byId("controls").onchange = redraw;
byId("filters").onchange = () => inTurn(refilter);
for (const form of [byId("controls"), byId("filters")]) form.onsubmit = (event) => event.preventDefault();
addEventListener("beforeunload", (event) => {
  if (drawing.points?.length || noteIsNew()) event.preventDefault();
});
