// Every request carries the token of the page's own address.
const TOKEN = new URLSearchParams(location.search).get("token");
const STOPPED = "The server does not answer. All earlier verdicts are stored: run seaglint review again, and go on at its new address.";
const address = (path, values) => `${path}?${new URLSearchParams({ token: TOKEN, ...values })}`;

async function ask(path, values, body) {
  const sending = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address(path, values), sending).catch(() => null);
  if (!response || response.status === 403) throw new Error(STOPPED);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function say(text, fault = false) {
  Object.assign(document.getElementById("status"), { textContent: text, className: fault ? "fault" : "" });
}
