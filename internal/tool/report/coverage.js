"use strict";

// Names and source come from the input, so text enters the page only as text nodes.

const byId = id => document.getElementById(id);
const units = (JSON.parse(byId("data").textContent) ?? []).map((unit, id) => ({ ...unit, id }));
const shownRows = 1000;

function element(tag, properties, ...children) {
  const e = Object.assign(document.createElement(tag), properties);
  e.append(...children);
  return e;
}

// fill takes more children than a call takes arguments.
function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) parent.append(child);
  return parent;
}

function tallyCell({ Covered, NotCovered, Unknown }) {
  const known = Covered + NotCovered;
  const parts = [Covered, NotCovered, Unknown].map(n => element("i", { style: `flex: ${n}` }));
  const figures = known ? `${Covered}/${known}` : Unknown ? "unknown" : "–";
  const unknown = known && Unknown ? ` +${Unknown}?` : "";
  return element("td", { className: "number" }, figures + unknown, element("span", { className: "meter" }, ...parts));
}

function table(headings, rows) {
  const head = element("tr", {}, ...headings.map((text, i) => element("th", { className: i ? "number" : "" }, text)));
  const body = fill(element("tbody", {}), rows.slice(0, shownRows).map(unit => element("tr", {},
    element("td", { className: "name", title: unit.name },
      element("a", { href: "#" + unit.id }, unit.name), element("span", { className: "dim" }, " " + (unit.binary ?? ""))),
    tallyCell(unit.functions), tallyCell(unit.lines), tallyCell(unit.branches))));
  const more = rows.length > shownRows ? `and ${rows.length - shownRows} more; search to see them` : "";
  return [element("div", { className: "card table" }, element("table", {}, element("thead", {}, head), body)), element("p", { className: "dim key" }, more)];
}

const filters = {
  all: () => true,
  missed: unit => unit.lines.NotCovered + unit.branches.NotCovered > 0,
  ran: unit => unit.lines.Covered + unit.functions.Covered > 0,
  unknown: unit => unit.lines.Unknown > 0,
};

function showIndex() {
  const wanted = byId("search").value.toLowerCase();
  const found = units.filter(unit => filters[byId("filter").value](unit) && unit.name.toLowerCase().includes(wanted));
  const sources = found.filter(unit => !unit.binary);
  const functions = found.filter(unit => unit.binary);
  byId("count").textContent = `${sources.length} source files, ${functions.length} functions without source`;
  byId("tables").replaceChildren(
    ...sources.length ? table(["Source file", "Functions", "Lines", "Branches"], sources) : [],
    ...functions.length ? table(["Function without source", "Ran", "Blocks", "Branches"], functions) : []);
}

async function unpack(listing) {
  const bytes = Uint8Array.from(atob(listing), c => c.charCodeAt(0));
  return await new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json() ?? [];
}

async function show() {
  const hash = location.hash;
  const unit = units[parseInt(hash.slice(1))];
  const rows = unit?.listing ? await unpack(unit.listing) : [];
  if (hash !== location.hash) return;
  byId("index").hidden = Boolean(unit);
  byId("unit").hidden = !unit;
  byId("name").textContent = unit?.name ?? "";
  fill(byId("notes"), (unit?.notes ?? []).map(note => element("p", { className: "warning" }, note)));
  fill(byId("listing"), rows.map(row => element("div", { className: row.k ?? "" },
    ...[row.p, row.c, row.b, row.t].map(text => element("span", {}, text ?? "")))));
  if (unit) scrollTo(0, 0);
}

byId("search").addEventListener("input", showIndex);
byId("filter").addEventListener("change", showIndex);
addEventListener("hashchange", show);
showIndex();
show();
