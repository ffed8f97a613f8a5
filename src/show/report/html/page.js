"use strict";
// Lists, searches and opens the exchanges. The address's fragment says which one is open, so
// links, the Back button and a reload all work.

const BATCH = 100;
const byId = (id) => document.getElementById(id);
const [search, slowest, dialog] = ["search", "slowest", "exchange"].map(byId);
const rows = JSON.parse(byId("row-data").textContent);
rows.forEach((row, index) => (row.index = index));

let messages;
// The request and the response, as markup in which tfwire has escaped all captured text.
function messagesOf(row) {
  messages ??= byId("message-data").textContent.split("\n");
  return messages[row.index];
}

const ENTITIES = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" };
function searchable(row) {
  row.text ??= [
    `#${row.id} ${row.call} ${row.status} ${row.resource}`,
    messagesOf(row)
      .replace(/<\/?i[^>]*>/g, "")
      .replace(/<[^>]*>/g, "\n")
      .replace(/&(\w+);/g, (_, name) => ENTITIES[name]),
  ]
    .join("\n")
    .toLowerCase();
  return row.text;
}

function element(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text ?? "" });
}

function rowElement(row) {
  const link = element("a", "row");
  link.href = `#exchange-${row.id}`;
  const mark = element("span", `mark ${row.severity ?? ""}`, row.mark);
  if (row.severity) mark.title = `cited by a finding: ${row.severity}`;
  link.append(
    mark,
    element("span", "number faint", `#${row.id}`),
    element("span", "start faint", row.start),
    element("span", `status ${row.tone}`, row.status),
    element("span", "took", row.took),
    element("span", "call", row.call),
    element("span", "owner key", row.resource),
  );
  return link;
}

let matches = [];
const words = () => search.value.toLowerCase().split(/\s+/).filter(Boolean);

function list() {
  const wanted = words();
  matches = rows.filter((row) => wanted.every((word) => searchable(row).includes(word)));
  // An exchange that never ended is the slowest of all.
  const seconds = (row) => row.seconds ?? Number.MAX_VALUE;
  if (slowest.checked) matches.sort((a, b) => seconds(b) - seconds(a));
  const all = `${rows.length} exchange${rows.length === 1 ? "" : "s"}`;
  byId("count").textContent = wanted.length ? `${matches.length} of ${all}` : all;
  byId("rows").replaceChildren();
  showMore();
}

// Returns the first row that it added.
function showMore() {
  const shown = byId("rows").childElementCount;
  const added = matches.slice(shown, shown + BATCH).map(rowElement);
  byId("rows").append(...added);
  byId("more").hidden = shown + BATCH >= matches.length;
  return added[0];
}

function open(row, place) {
  byId("exchange-title").textContent = [`#${row.id}`, row.took, row.resource].filter(Boolean).join(" · ");
  byId("sides").innerHTML = messagesOf(row);
  if (!dialog.open) dialog.showModal();
  const lines = [...byId("sides").querySelectorAll("p")];
  const wanted = words();
  const found = lines.filter((line) => wanted.some((word) => line.textContent.toLowerCase().includes(word)));
  for (const line of found) {
    line.classList.add("found");
    line.closest("details")?.setAttribute("open", "");
  }
  const marked = lines.filter((line) => line.dataset.places);
  const target =
    marked.find((line) => line.dataset.places.split(" ").includes(place)) ??
    (place?.startsWith("response") ? byId("sides").lastElementChild?.firstElementChild : null) ??
    found[0] ??
    marked[0];
  dialog.scrollTop = 0;
  target?.scrollIntoView({ block: "center" });
  target?.focus({ preventScroll: true });
}

// Whether the open exchange was reached from this page, so that closing it can go back.
let canGoBack = false;

function follow() {
  const [, id, place] = location.hash.match(/^#exchange-(\d+)(?:\/(.*))?$/) ?? [];
  const row = rows.find((row) => String(row.id) === id);
  if (row) return open(row, place);
  dialog.close();
  byId(location.hash.slice(1) || "search")?.closest("details")?.setAttribute("open", "");
}

dialog.addEventListener("close", () => {
  if (dialog.open || !location.hash.startsWith("#exchange-")) return;
  if (canGoBack) history.back();
  else location.replace("#exchanges");
});
// Only a click on the backdrop has the dialog itself as its target.
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
byId("close").addEventListener("click", () => dialog.close());
byId("more").addEventListener("click", () => showMore()?.focus());
search.addEventListener("input", list);
slowest.addEventListener("change", list);
addEventListener("hashchange", () => {
  canGoBack = true;
  follow();
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search || dialog.open) return;
  event.preventDefault();
  search.focus();
});

byId("browser").hidden = false;
list();
follow();
