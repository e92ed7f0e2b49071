"use strict";

// Names come from the input, so text enters the page only as text nodes.

const byId = id => document.getElementById(id);
const grouped = n => n.toLocaleString("en-US");
const percent = share => share < 0.0001 ? "<0.01%" : (100 * share).toFixed(2) + "%";
const label = f => f.name ?? f.symbol;
const treatments = ["free", "rigid", "pinned"];

function element(tag, className, ...children) {
  const e = document.createElement(tag);
  e.className = className;
  e.append(...children);
  return e;
}

async function unpack() {
  const text = atob(JSON.parse(byId("data").textContent));
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"));
  const lines = (await new Response(stream).text()).trimEnd().split("\n");
  return { ...JSON.parse(lines[0]), functions: lines.slice(1).map(line => JSON.parse(line)) };
}

// The heat maps.

const coldColor = "#2a3044";
const ramp = ["#4b3a9c", "#8a35a8", "#c93c84", "#f2604c", "#fca636", "#fdf6a4"];

function rampColor(position) {
  const at = Math.min(Math.max(position, 0), 0.9999) * (ramp.length - 1), i = Math.floor(at);
  const channel = (color, c) => parseInt(color.substr(1 + 2 * c, 2), 16);
  return `rgb(${[0, 1, 2].map(c => Math.round(channel(ramp[i], c) * (i + 1 - at) + channel(ramp[i + 1], c) * (at - i)))})`;
}

function showMaps({ map, functions }, find) {
  const count = map.starts?.length ?? 0;
  const columns = Math.max(32, Math.ceil(Math.sqrt(2 * count))), rows = Math.ceil(count / columns);
  const size = map.cellSize < 1024 ? `${map.cellSize} bytes` : `${grouped(map.cellSize / 1024)} KiB`;
  const hint = `Each square is ${size} of addresses, in reading order. Point at one to see what runs there.`;
  byId("cell").textContent = hint;
  byId("cold").style.background = coldColor;
  byId("ramp")?.style.setProperty("background", `linear-gradient(to right, ${ramp})`);

  // One logarithmic scale serves both maps.
  const decades = 5;
  const hottest = [...map.before ?? [], ...map.after ?? []].reduce((most, cell) => Math.max(most, cell.heat ?? 0), 0);
  const color = cell => cell.heat ? rampColor(1 + Math.log10(cell.heat / hottest) / decades) : coldColor;

  for (const side of ["before", "after"]) {
    const canvas = byId(side), cells = map[side] ?? [];
    const draw = () => {
      const pitch = canvas.clientWidth * devicePixelRatio / columns, gap = pitch < 4 ? 0 : 1;
      const edge = n => Math.round(n * pitch);
      canvas.width = edge(columns);
      canvas.height = edge(rows);
      const context = canvas.getContext("2d");
      cells.forEach((cell, i) => {
        if (!cell.code) return;
        const x = i % columns, y = Math.floor(i / columns);
        context.fillStyle = color(cell);
        context.fillRect(edge(x), edge(y), edge(x + 1) - edge(x) - gap, edge(y + 1) - edge(y) - gap);
      });
    };
    draw();
    addEventListener("resize", draw);

    const pointedAt = event => {
      const pitch = canvas.clientWidth / columns;
      return Math.floor(event.offsetY / pitch) * columns + Math.min(columns - 1, Math.floor(event.offsetX / pitch));
    };
    const hottestIn = cell => label(functions[cell.hottest ?? 0]);
    const describe = cell =>
      cell.heat ? `${percent(cell.heat)} of the heat, most of it in ${hottestIn(cell)}` : cell.code ? "code with no counts" : "no code in use";
    canvas.onmousemove = event => {
      const i = pointedAt(event);
      byId("cell").textContent = cells[i] ? `0x${map.starts[i]}: ${describe(cells[i])}` : hint;
    };
    canvas.onmouseleave = () => byId("cell").textContent = hint;
    canvas.onclick = event => {
      const cell = cells[pointedAt(event)];
      if (cell?.heat) find(hottestIn(cell));
    };
  }
}

// The table. Only one page of it is ever in the document.

const pageSize = 50;

function savingColumn(title, width, unit, before, after) {
  const saved = f => unit * ((f[before] ?? 0) - (f[after] ?? 0));
  return { title, width, kind: "number", key: saved, show: f => f[before] || f[after] ? grouped(saved(f)) : "" };
}

function addressColumn(title, field) {
  return { title, kind: "address", key: f => f[field].padStart(16, "0"), show: f => f[field] };
}

const tableColumns = [
  { title: "Function", kind: "name", key: f => label(f).toLowerCase(), show: label },
  { title: "Heat", width: 80, kind: "number", key: f => f.heat ?? 0, show: f => f.heat ? percent(f.heat) : "" },
  { title: "Size", width: 84, kind: "number", key: f => f.size, show: f => grouped(f.size) },
  { title: "Treatment", width: 108, kind: "", key: f => f.treatment, show: f => element("span", "tag " + treatments[f.treatment], treatments[f.treatment]) },
  { title: "Action", width: 108, kind: "", key: f => f.action, show: f => f.action },
  savingColumn("Bytes saved", 118, 64, "linesBefore", "linesAfter"),
  savingColumn("Branches saved", 144, 1, "takenBefore", "takenAfter"),
  addressColumn("From", "from"),
  addressColumn("To", "to"),
];

const filters = {
  all: () => true,
  ran: f => f.heat > 0,
  moved: f => f.action !== "stayed",
  free: f => f.treatment === 0,
  rigid: f => f.treatment === 1,
  pinned: f => f.treatment === 2,
};

function detailsRow(f, cures) {
  const cell = element("td", "");
  const line = (title, ...content) => cell.append(element("p", "", element("b", "", title + " "), ...content));
  if (f.name) line("Name", element("code", "", f.name));
  line("Symbol", element("code", "", f.symbol));
  if (f.heat) {
    line("Hot bytes", `${grouped(64 * (f.linesBefore ?? 0))} → ${grouped(64 * (f.linesAfter ?? 0))}`);
    line("Taken branches", `${grouped(f.takenBefore ?? 0)} → ${grouped(f.takenAfter ?? 0)}`);
  }
  if (f.reason) {
    line("Reason", f.reason);
    line("Cure", ...cures[f.reason].split("`").map((text, i) => i % 2 ? element("code", "", text) : text));
  }
  cell.colSpan = tableColumns.length;
  return element("tr", "details", cell);
}

function functionRow(f, cures) {
  const row = element("tr", "", ...tableColumns.map(column => element("td", column.kind, column.show(f))));
  row.cells[0].title = label(f);
  row.cells[3].title = f.reason ?? "";
  row.tabIndex = 0;
  row.onclick = () => row.nextSibling?.className === "details" ? row.nextSibling.remove() : row.after(detailsRow(f, cures));
  row.onkeydown = event => { if (event.key === "Enter") row.click(); };
  return row;
}

// showTable returns a function that searches the table and scrolls to it.
function showTable({ functions, cures }) {
  let order = [], found = [], first = 0, searchable;

  function turnTo(position) {
    first = position;
    const shown = found.slice(first, first + pageSize);
    byId("rows").replaceChildren(...shown.map(i => functionRow(functions[i], cures)));
    byId("count").textContent = shown.length ? `${grouped(first + 1)}–${grouped(first + shown.length)} of ${grouped(found.length)}` : "No function matches";
    byId("previous").disabled = first === 0;
    byId("next").disabled = first + pageSize >= found.length;
  }

  function search() {
    const words = byId("search").value.toLowerCase().split(" ").filter(Boolean), passes = filters[byId("filter").value];
    if (words.length) searchable ??= functions.map(f => `${f.name ?? ""} ${f.symbol} 0x${f.from} 0x${f.to} ${f.reason ?? ""}`.toLowerCase());
    found = order.filter(i => passes(functions[i]) && words.every(word => searchable[i].includes(word)));
    turnTo(0);
  }

  function sort(column, heading) {
    const was = heading.getAttribute("aria-sort");
    const descending = was ? was === "ascending" : column.kind === "number", sign = descending ? -1 : 1;
    for (const other of byId("headings").cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    const keys = functions.map(column.key);
    order = [...keys.keys()].sort((a, b) => keys[a] < keys[b] ? -sign : keys[a] > keys[b] ? sign : 0);
    search();
  }

  const longestAddress = functions.at(-1)?.from.length ?? 0;
  for (const column of tableColumns) {
    const heading = element("th", column.kind, element("button", "", column.title));
    const width = column.kind === "address" ? 36 + 8 * Math.max(longestAddress, 5) : column.width;
    if (width) heading.style.width = width + "px";
    heading.onclick = () => sort(column, heading);
    byId("headings").append(heading);
  }
  byId("search").oninput = byId("filter").onchange = search;
  byId("previous").onclick = () => turnTo(first - pageSize);
  byId("next").onclick = () => turnTo(first + pageSize);
  const opening = tableColumns.findIndex(column => column.title === (functions.some(filters.ran) ? "Heat" : "Size"));
  byId("headings").cells[opening].click();

  return text => {
    byId("search").value = text;
    byId("filter").value = "all";
    search();
    byId("functions").scrollIntoView();
  };
}

const ready = unpack().then(data => {
  const find = showTable(data);
  showMaps(data, find);
  for (const button of document.querySelectorAll("[data-find]")) button.onclick = () => find(button.dataset.find);
});
ready.catch(error => byId("count").textContent = `This browser cannot show the table: ${error}`);
