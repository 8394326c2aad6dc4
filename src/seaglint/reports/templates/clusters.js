"use strict";
const byId = (id) => document.getElementById(id);
const { header, lines } = JSON.parse(byId("data").textContent);
let unsaved = false;

function labels() {
  const sheets = new Map([...document.querySelectorAll("section")].map((sheet) => [
    sheet.id, { name: sheet.querySelector(".name")?.value, unseen: sheet.querySelector(".unseen")?.checked },
  ]));
  return lines.map(([cluster], place) => {
    const sheet = sheets.get(`cluster-${cluster}`), input = byId(`chip-${place}`)?.querySelector("input");
    if (!cluster) return input?.value.trim() ?? "";
    return (input ? input.checked : sheet.unseen) ? sheet.name.trim() : "";
  });
}

// The rule of chips/table.py, which reads the cell back as it was typed.
function cell(text) {
  const safe = /^'*\s*[=+\-@＝＋－＠]/.test(text) ? `'${text}` : text;
  return /[",;\t\r\n|]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function count() {
  byId("named").textContent = `${labels().filter(Boolean).length} of ${lines.length} chips named`;
}

byId("naming").addEventListener("input", () => {
  unsaved = true;
  count();
});
// Enter ends a name. It must not save the table each time.
byId("naming").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.tagName === "INPUT") event.preventDefault();
});
byId("naming").addEventListener("submit", (event) => {
  event.preventDefault();
  const rows = labels().map((label, place) => [lines[place][1], cell(label), lines[place][2]].join(","));
  const table = new Blob([[header, ...rows, ""].join("\n")], { type: "text/csv" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(table), download: "clusters.csv" }).click();
  unsaved = false;
});
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
count();
