// The panel at the right: what is known of the slick or tile on show, and what can be said of it.
function kindOf(scene, feature) {
  if (!feature) return "scene";
  if (scene.unmatched.includes(feature)) return "unmatched";
  return isTile(feature) ? "tile" : scene.slicks.includes(feature) ? "slick" : "lookalike";
}

function titleOf(kind, own) {
  if (kind === "scene") return "The whole scene";
  if (kind === "tile") return `Tile: ${classText(finalLabel(own) || "not analysed")}`;
  if (kind === "unmatched") return "An earlier verdict";
  const size = amount(own.area_km2, " km²");
  return kind === "slick" ? `Slick of ${size}` : own.assessed === false ? `Not assessed, ${size}` : `Look-alike of ${size}`;
}

function sceneFacts(scene) {
  const counts = {
    Slicks: scene.slicks.filter((one) => one.properties.review !== "lookalike"),
    Dismissed: scene.slicks.filter((one) => one.properties.review === "lookalike"), "Look-alikes": scene.lookalikes, "Bright targets": scene.targets,
  };
  const counted = Object.entries(scene.outlined ? counts : {}).map(([name, all]) => [name, String(all.length)]);
  return { ...Object.fromEntries(counted), Tiles: String(scene.tiles.length), Model: scene.model };
}

function remarks(scene, feature, kind) {
  const box = (one) => boxOf(scene.plane.rings(one.geometry).flat());
  const meet = (a, b) => a[0] <= b[2] && b[0] <= a[2] && a[1] <= b[3] && b[1] <= a[3];
  const earlier = ["slick", "lookalike"].includes(kind) ? scene.unmatched.filter((one) => !isTile(one) && meet(box(one), box(feature))) : [];
  return [
    kind === "unmatched" && "The present scan has no outline that matches the one this was given on.",
    kind === "lookalike" && feature.properties.assessed === false && "The sea around it is unknown to the model, so it may or may not be a slick.",
    feature?.properties.unfamiliar && kind === "slick" && "It is unlike the slicks that the model was trained on.",
    feature?.properties.label_note && `It ${feature.properties.label_note}.`,
    ...earlier.map(({ properties: old }) => `Given here on another outline (dotted): ${stateText(old)}, by ${signature(old)}. ${old.note}`),
    !scene.outlined && scene.tiles.length && "This scan has no outlined slicks: review it by tile.",
    ...scene.warnings,
  ].filter(Boolean);
}

const entryText = ({ kind, review, label, lead }, feature) =>
  ({ note: "Note", outline: "Outline drawn", lead: `Lead ${review || "undecided"}: ${lead}` })[kind] ?? stateText({ review, reviewed_label: label, tile_id: isTile(feature) });

function historyLine(entry, feature) {
  const channel = { gis: " in a GIS or a spreadsheet", script: " from a script" }[entry.channel] ?? "";
  return element("li", { className: entry.undone ? "undone" : "" },
    entry.note ? element("q", {}, entry.note) : element("span", {}, entryText(entry, feature)),
    element("small", {}, `${entry.author}, ${timeText(entry.time)}${channel}${entry.undone ? ", undone" : ""}`));
}

// Pressing the button of the present decision withdraws it.
const leadButtons = (lead) => Object.entries({ accepted: "Accept", rejected: "Reject" }).map(([review, text]) => {
  const button = element("button", { ariaPressed: String(lead.review === review) }, text);
  button.onclick = ({ detail }) => detail < 2 && giveVerdict(() => decideOnLead(lead, lead.review === review ? "" : review));
  return button;
});

function describe(scene, feature) {
  const kind = scene && kindOf(scene, feature), own = feature?.properties, open = ["slick", "lookalike", "tile"].includes(kind);
  byId("title").textContent = scene ? titleOf(kind, own) : "Nothing is listed";
  byId("state").textContent = own ? stateText(own) : "";
  byId("state").style.color = STATE_COLOURS[kind === "tile" ? (own.reviewed_label ? "lookalike" : "") : own?.review || ""];
  byId("signed").textContent = own?.reviewer ? `by ${signature(own)}` : "";
  byId("notes").textContent = own?.note ?? "";
  byId("where").textContent = scene ? `${[timeText(scene.time), scene.source].filter(Boolean).join(" · ")}\n${own ? idOf(feature) : scene.name}` : "";
  byId("facts").replaceChildren(...(scene ? factRows(own ? factsOf(feature) : sceneFacts(scene)) : []));
  const lead = kind === "slick" && leadsOf(scene, feature).leads.find((one) => one.review !== "rejected");
  byId("facts").prepend(...factRows({ "First lead": lead && `${lead.title}, ${lead.review || lead.strength}` }));
  byId("leads").replaceChildren(...(kind === "slick" ? leadList(scene, feature, leadButtons) : []));
  byId("warnings").replaceChildren(...(scene ? remarks(scene, feature, kind) : []).map((text) => element("p", {}, text)));
  byId("history").replaceChildren(...((own && scene.history[idOf(feature)]) ?? []).map((entry) => historyLine(entry, feature)).reverse());

  byId("confirm").lastChild.textContent = { lookalike: "Promote", tile: "It is right", unmatched: "Add as slick" }[kind] ?? "Confirm";
  byId("tiles").lastChild.textContent = kind === "tile" ? "Leave tiles" : "Tiles";
  const usable = {
    confirm: kind === "tile" ? finalLabel(own) : own && !isTile(feature), dismiss: open && kind !== "tile", unsure: open && kind !== "tile",
    label: open, note: open, clear: open && isDone(own), "open-notice": kind === "slick", tiles: scene?.tiles.length, draw: scene?.picture,
    edit: ["slick", "lookalike"].includes(kind),
  };
  for (const [id, able] of Object.entries(usable)) byId(id).disabled = !able;
  listClasses(scene);
  for (const button of byId("classes").children) button.disabled = !open;
}

// The buttons stay while the classes do, so that none is replaced under a finger or loses the focus.
function listClasses(scene) {
  const classes = scene?.classes ?? [], listed = JSON.stringify(classes.map((name) => [name, scene.colours[name]]));
  if (byId("classes").dataset.listed === listed) return;
  byId("classes").dataset.listed = listed;
  byId("known").replaceChildren(...[...classes, "unknown"].map((name) => new Option(name)));
  byId("classes").replaceChildren(...classes.map((name, index) => {
    const button = element("button", { value: name }, index < 9 && element("kbd", {}, index + 1), ` ${classText(name)}`);
    button.style.borderLeft = `3px solid ${scene.colours[name]}`;
    if (index < 9) button.dataset.key = index + 1;
    return button;
  }));
}
