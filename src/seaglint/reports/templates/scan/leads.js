// A slick's leads: the ships and platforms that may have left it. Names from AIS reach the page as text.
const LEAD_COLOURS = ["#ff7ad9", "#a6e36b", "#ffffff", "#b9a6ff", "#ffb07a"];
const leadsOf = (scene, slick) => scene.leads?.[slick && idOf(slick)] ?? { answer: "", leads: [] };
const leadColour = (index) => LEAD_COLOURS[index % LEAD_COLOURS.length];

// `more` gives what follows each lead, such as its buttons.
function leadList(scene, slick, more = () => [], most = Infinity) {
  const { answer, leads } = leadsOf(scene, slick);
  if (!answer && !leads.length) return [];
  const item = (lead, index) => element("li", { className: lead.review },
    swatch(leadColour(index)), element("b", {}, lead.title),
    element("small", {}, ` ${lead.strength} lead, score ${lead.score.toFixed(2)}${lead.review ? `; ${lead.review} by ${signature(lead)}` : ""}`),
    element("p", {}, lead.reason), ...more(lead));
  return [
    element("h2", {}, "Leads"), element("p", {}, answer), element("ol", {}, ...leads.slice(0, most).map(item)),
    leads.length ? element("small", {}, "A lead is a place to ask, and no proof. Each track has a dot where the newest oil would have been left.") : "",
  ];
}

// What to draw of them, on a plane. Rejected ones are left out.
const leadShapes = (scene, slick, plane, most = Infinity) =>
  leadsOf(scene, slick).leads.slice(0, most).flatMap((lead, index) => lead.review === "rejected" ? [] : [{
    colour: leadColour(index), line: lead.track.map((point) => plane.project(point)), place: plane.project([lead.lon, lead.lat]),
  }]);
