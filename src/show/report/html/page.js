"use strict";
// Lists, searches and opens the exchanges. The address's fragment says which one is open, so
// links, the Back button and a reload all work.

const BATCH = 100;
const byId = (id) => document.getElementById(id);
const [search, slowest, raw, dialog, sides] = ["search", "slowest", "raw", "exchange", "sides"].map(byId);
const rows = JSON.parse(byId("row-data").textContent);
rows.forEach((row, index) => (row.index = index));

let messages;
// The request and the response. Each has its `lines`, as exchanges.rs describes them, and perhaps a `raw` body.
function messagesOf(row) {
  messages ??= byId("message-data").textContent.split("\n");
  return JSON.parse(messages[row.index]);
}

function searchable(row) {
  const textOf = ([, runs]) => runs.filter((_, index) => index % 2).join("");
  const textsOf = ({ lines, raw }) => [lines.map(textOf).join("\n"), raw];
  const heading = `#${row.id} ${row.call} ${row.status} ${row.resource}`;
  row.text ??= [heading, ...messagesOf(row).flatMap(textsOf)].join("\n").toLowerCase();
  return row.text;
}

function element(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text ?? "" });
}

// Lets a long name break after a dot, a slash or an underscore, and not within a word.
function breakable(tag, className, text) {
  const made = element(tag, className);
  for (const piece of text.split(/(?<=[./_&?])/)) made.append(piece, document.createElement("wbr"));
  return made;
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
    breakable("span", "call", row.call),
    breakable("span", "owner key", row.resource),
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

// A line that deeper ones follow holds them, and folds.
function nest(lines) {
  const root = element("div", "decoded");
  const parents = [{ indent: -1, holder: root }];
  lines.forEach(([indent, runs, extra], index) => {
    while (parents.at(-1).indent >= indent) parents.pop();
    const { holder } = parents.at(-1);
    const isParent = lines[index + 1]?.[0] > indent;
    const line = element(isParent ? "summary" : "div", "line");
    for (let at = 0; at < runs.length; at += 2) line.append(element("i", runs[at], runs[at + 1]));
    if (Array.isArray(extra)) line.dataset.places = extra.join(" ");
    if (!isParent) return holder.append(line);
    const [fold, nested] = [element("details", ""), element("div", "nested")];
    fold.open = extra !== true;
    fold.append(line, nested);
    holder.append(fold);
    parents.push({ indent, holder: nested });
  });
  return root;
}

// The text, with the words that were searched for marked.
function rawBody(text) {
  const patterns = words().map((word) => word.replace(/[^\w\s]/g, "\\$&"));
  const parts = patterns.length ? text.split(new RegExp(`(${patterns.join("|")})`, "i")) : [text];
  const body = element("pre", "");
  parts.forEach((part, index) => body.append(index % 2 ? element("mark", "found", part) : part));
  return body;
}

let shown;

function drawSides() {
  const drawn = messagesOf(shown).map((message, index) => {
    const side = element("div", "message");
    side.append(element("h3", "", index ? "Response" : "Request"));
    if (raw.checked && message.raw !== null) side.append(nest(message.lines.slice(0, 1)), rawBody(message.raw));
    else side.append(nest(message.lines));
    return side;
  });
  sides.replaceChildren(...drawn);
  const wanted = words();
  for (const line of sides.querySelectorAll(".line")) {
    line.classList.toggle("found", wanted.some((word) => line.textContent.toLowerCase().includes(word)));
  }
}

function unfoldAround(inner) {
  for (let at = inner; at; at = at.parentElement) if (at.tagName === "DETAILS") at.open = true;
}

// Where the reader was before an exchange opened.
let reader;

function open(row, place, opener) {
  if (!dialog.open) reader = { opener, top: scrollY, address: opener ? location.href : null };
  shown = row;
  const title = [`#${row.id}`, row.took, row.resource].filter(Boolean).join(" · ");
  byId("exchange-title").replaceChildren(breakable("span", "", title));
  raw.checked = false;
  drawSides();
  // A word such as `"a":"b"` is only in the text on the wire.
  const isOnlyRaw = (word) =>
    !sides.textContent.toLowerCase().includes(word) &&
    messagesOf(row).some((message) => message.raw?.toLowerCase().includes(word));
  if (!place && words().some(isOnlyRaw)) {
    raw.checked = true;
    drawSides();
  }
  if (!dialog.open) dialog.showModal();

  const marked = [...sides.querySelectorAll("[data-places]")];
  const found = [...sides.querySelectorAll(".found")];
  found.forEach(unfoldAround);
  // A place that is no field stands for its side as a whole, and never for another finding's field.
  const side = sides.children[place?.startsWith("response") ? 1 : 0];
  const target = place
    ? (marked.find((line) => line.dataset.places.split(" ").includes(place)) ?? side?.firstElementChild)
    : (found[0] ?? marked[0]);
  dialog.scrollTop = 0;
  if (!target) return;
  if (target.tagName !== "SUMMARY") target.tabIndex = -1;
  target.scrollIntoView({ block: "center" });
  target.focus({ preventScroll: true });
}

function exchangeAt(fragment) {
  const [, id, place] = fragment.match(/^#exchange-(\d+)(?:\/(.*))?$/) ?? [];
  return [rows.find((row) => String(row.id) === id), place];
}

function follow() {
  const [row, place] = exchangeAt(location.hash);
  if (row) return open(row, place);
  if (dialog.open) return dialog.close();
  const target = byId(location.hash.slice(1) || "verdict");
  if (!target?.closest("details:not([open])")) return;
  unfoldAround(target);
  target.scrollIntoView();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#exchange-']");
  const [row, place] = exchangeAt(link?.hash ?? "");
  if (!row || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  open(row, place, link);
  // Closing leaves its entry in the history, to be used again, since going back might leave the page.
  history[history.state?.isSpare ? "replaceState" : "pushState"](null, "", link.href);
});

dialog.addEventListener("close", () => {
  if (dialog.open) return;
  const { opener, top, address } = reader;
  if (exchangeAt(location.hash)[0]) history.replaceState({ isSpare: !!opener }, "", address ?? location.href.split("#")[0]);
  // Who came by a link to the exchange has no place yet, and gets its row.
  if (!opener) return (byId("rows").querySelector(`[href="#exchange-${shown.id}"]`) ?? search).focus();
  opener.focus({ preventScroll: true });
  scrollTo(scrollX, top);
});
// Only the backdrop has the dialog itself as its target. So has the click that ends a selection across both sides.
let isPressedOutside = false;
dialog.addEventListener("pointerdown", (event) => (isPressedOutside = event.target === dialog));
dialog.addEventListener("click", (event) => isPressedOutside && event.target === dialog && dialog.close());
// Selecting text in a line does not fold it.
sides.addEventListener("click", (event) => {
  if (event.detail && !getSelection().isCollapsed) event.preventDefault();
});
byId("close").addEventListener("click", () => dialog.close());
byId("more").addEventListener("click", () => showMore()?.focus());
raw.addEventListener("change", drawSides);
search.addEventListener("input", list);
slowest.addEventListener("change", list);
addEventListener("hashchange", follow);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search || dialog.open) return;
  event.preventDefault();
  search.focus();
});

byId("browser").hidden = false;
list();
follow();
