
"use strict";
const one = (selector) => document.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const input = one("input");
const MOST_HIGHLIGHTS = 600;

const fold = (text) => text.normalize().toLowerCase();
const groups = all(".group");
// An item is also found by its kind, and by the name of the plugin or server that it is in.
const items = all(".item").map((element) => {
  const around = [];
  for (let group = element; (group = group.parentElement.closest(".group")); ) around.push(group);
  const words = [element.dataset.kind, ...around.map((group) => group.dataset.scope), element.textContent];
  return { element, around, text: fold(words.join(" ")), heads: element.matches("header *, .lead") };
});

function search() {
  const words = fold(input.value).split(/\s+/).filter(Boolean);
  const found = new Set(items.filter(({ text }) => words.every((word) => text.includes(word))));
  const occupied = new Set([...found].flatMap(({ around }) => around));
  const searching = words.length > 0;
  for (const item of items) item.element.hidden = !item.heads && !found.has(item);
  for (const group of groups) group.hidden = searching && !occupied.has(group);
  one("#overview").hidden = searching;
  one("#nothing").hidden = !searching || found.size > 0;
  one("output").value = searching ? `${found.size} ${found.size === 1 ? "match" : "matches"}` : "";
  if (CSS.highlights) CSS.highlights.set("match", new Highlight(...places(found, words)));
}

function places(found, words) {
  const ranges = [];
  for (const { element } of words.length ? found : []) {
    const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    for (let node; ranges.length < MOST_HIGHLIGHTS && (node = texts.nextNode()); ) {
      for (const word of words) {
        const text = node.data.toLowerCase();
        for (let at = text.indexOf(word); at >= 0; at = text.indexOf(word, at + word.length)) {
          const range = { startContainer: node, startOffset: at, endContainer: node, endOffset: at + word.length };
          ranges.push(new StaticRange(range));
        }
      }
    }
  }
  return ranges;
}

function clear() {
  input.value = "";
  search();
}

one("search").hidden = false;
input.addEventListener("input", () => {
  search();
  scrollTo(0, 0);
});
addEventListener("keydown", (event) => {
  if (event.key === "Escape") clear();
  if (event.key === "/" && event.target !== input) {
    event.preventDefault();
    input.select();
    input.focus();
  }
});
// A link must not lead to something that the search has hidden.
addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (link && one(link.getAttribute("href"))?.closest("[hidden]")) clear();
});

const picture = one("#graph svg");
const edges = all("path", picture);
const nodes = new Map(all("a", picture).map((node) => [node.dataset.node, node]));

// Marks all that leads to a node, and all that it leads to.
function trace(start) {
  for (const element of all(".traced", picture)) element.classList.remove("traced");
  picture.classList.toggle("tracing", Boolean(start));
  for (const [near, far] of start ? [["from", "to"], ["to", "from"]] : []) {
    for (let front = new Set([start.dataset.node]); front.size; ) {
      const next = edges.filter((edge) => front.has(edge.dataset[near]));
      for (const element of [...next, ...[...front].map((id) => nodes.get(id))]) element.classList.add("traced");
      // SVG paints in document order, and a shared trunk must show the traced edge.
      nodes.get("0").before(...next);
      front = new Set(next.map((edge) => edge.dataset[far]));
    }
  }
}

for (const type of ["pointerover", "focusin"]) {
  one("#graph").addEventListener(type, (event) => trace(event.target.closest("a")));
}
for (const type of ["pointerleave", "focusout"]) one("#graph").addEventListener(type, () => trace(null));
