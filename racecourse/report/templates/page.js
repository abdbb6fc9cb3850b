"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

function button(text, onClick) {
  const made = Object.assign(document.createElement("button"), { type: "button", textContent: text });
  made.addEventListener("click", onClick);
  return made;
}

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const cells = [...body.rows].map((row) => row.cells[header.cellIndex]);
  const value = (cell) => Number(cell.dataset.v?.replace("inf", "Infinity"));
  // Cells with no number go last, whichever the direction.
  const byNumber = (a, b) => isNaN(value(a)) - isNaN(value(b)) || sign * (value(a) - value(b));
  const byText = (a, b) => sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
  cells.sort(header.classList.contains("text") ? byText : byNumber);
  body.append(...cells.map((cell) => cell.parentElement));
}

for (const header of all("table.sortable th")) {
  const sorter = button("", () => sortBy(header));
  sorter.append(...header.childNodes);
  header.append(sorter);
}

// A table that is cut off says so, since touch screens hide their scroll bars.
const overflows = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const ways = (target.scrollWidth > target.clientWidth + 1 ? "→" : "") + (target.scrollHeight > target.clientHeight + 1 ? "↓" : "");
    const { dataset } = target.previousElementSibling;
    requestAnimationFrame(() => (ways ? (dataset.more = `scrolls ${ways}`) : delete dataset.more));
  }
});
for (const table of all(".scroll")) overflows.observe(table);

// Choosing a split in one section chooses it in every section that has it.
function showSplit(name) {
  for (const section of all("section")) {
    const splits = all(".split", section);
    if (!splits.some((split) => split.dataset.split === name)) continue;
    for (const split of splits) split.hidden = split.dataset.split !== name;
    for (const tab of all(".tabs button", section)) tab.setAttribute("aria-pressed", tab.textContent === name);
  }
}

const splitNames = [...new Set(all(".split").map((split) => split.dataset.split))];
for (const section of splitNames.length > 1 ? all("section") : []) {
  const splits = all(".split", section);
  if (!splits.length) continue;
  const tabs = Object.assign(document.createElement("div"), { className: "tabs" });
  for (const { dataset } of splits) {
    tabs.append(button(dataset.split, () => {
      const before = tabs.getBoundingClientRect().top;
      showSplit(dataset.split);
      scrollBy(0, tabs.getBoundingClientRect().top - before);
    }));
  }
  splits[0].before(tabs);
}
splitNames.reverse().forEach(showSplit);

function drawPair(svg, names, rows) {
  const [left, right, low, high, bottom, top] = svg.dataset.geometry.split(" ").map(Number);
  const y = (v) => (bottom + ((Math.min(Math.max(v, low), high) - low) / (high - low)) * (top - bottom)).toFixed(1);
  const x = (i) => (left + ((right - left) * (i + 0.5)) / rows.length).toFixed(1);
  const part = (name) => svg.querySelector(`[data-part="${name}"]`);
  part("gaps").setAttribute("d", rows.map(([a, b], i) => `M${x(i)} ${y(a)}V${y(b)}`).join(""));
  ["a", "b"].forEach((side, k) => {
    part(side).setAttribute("d", rows.map((row, i) => `M${x(i)} ${y(row[k])}h0`).join(""));
    part(`name-${side}`).textContent = names[k];
  });
}

for (const pair of all(".pair")) {
  const data = JSON.parse(pair.querySelector("script").textContent);
  const [select, readout] = all("select, output", pair);
  const chosen = () => data.pairs[select.selectedIndex];
  // Each row is the first score, the second and the dataset, by falling difference.
  const rows = () =>
    data.datasets
      .map((name, i) => [...chosen().map((side) => data.scores[side][i]), name])
      .filter((row) => !row.includes(null))
      .sort((p, q) => q[0] - q[1] - (p[0] - p[1]));
  select.addEventListener("change", () => {
    readout.textContent = "";
    for (const svg of all("svg", pair)) drawPair(svg, chosen().map((side) => data.names[side]), rows());
    all("tbody tr", pair).forEach((row, i) => {
      data.correlations[select.selectedIndex][i].forEach((text, j) => (row.cells[j + 1].textContent = text));
    });
  });
  for (const svg of all("svg", pair)) {
    svg.addEventListener("pointermove", ({ clientX }) => {
      const [left, right] = svg.dataset.geometry.split(" ").map(Number);
      const x = new DOMPoint(clientX, 0).matrixTransform(svg.getScreenCTM().inverse()).x;
      const drawn = rows();
      const row = drawn[Math.floor(((x - left) / (right - left)) * drawn.length)];
      readout.textContent = row ? `${row[2]}: ${row[0].toPrecision(3)} against ${row[1].toPrecision(3)}` : "";
    });
  }
}

for (const save of all(".save")) {
  save.hidden = false;
  save.addEventListener("click", () => {
    const svg = new XMLSerializer().serializeToString(save.closest("figure").querySelector(".wide svg"));
    const href = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(svg)}`;
    Object.assign(document.createElement("a"), { href, download: `${save.dataset.name}.svg` }).click();
  });
}
