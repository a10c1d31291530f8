// The page reads, filters and opens its attempts without this. It adds the search, the keys and speed.
"use strict";
const find = document.getElementById("find");
const differing = document.getElementById("show-differing");
const unsolved = document.getElementById("show-unsolved");
const grid = document.getElementById("grid");
const rows = [...grid.tBodies[0].rows];
const behind = document.querySelectorAll("body > header, main, footer");

function isShown(row) {
  if (differing.checked && !row.classList.contains("differs")) return false;
  if (unsolved.checked && !row.classList.contains("unsolved")) return false;
  return !row.hidden;
}

function filter() {
  const words = find.value.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const name = row.cells[0].textContent.toLowerCase();
    row.hidden = !words.every((word) => name.includes(word));
  }
  const shown = rows.filter(isShown).length;
  const count = `${shown.toLocaleString("en")} of ${rows.length.toLocaleString("en")} shown`;
  document.getElementById("found").value = shown < rows.length ? count : "";
}

function named() {
  // After a reload, `:target` matches nothing for a while.
  return document.getElementById(location.hash.slice(1));
}

function openAttempt() {
  return named()?.closest("article") ?? null;
}

function unpack(attempt) {
  // Its text is the template's own markup, in which every value is escaped.
  const packed = attempt?.querySelector("noscript");
  if (packed) packed.outerHTML = packed.textContent;
}

function followAddress() {
  const attempt = openAttempt();
  // The parser may be in the middle of the last one.
  if (attempt?.nextElementSibling || document.readyState !== "loading") unpack(attempt);
  for (const part of behind) part.inert = attempt !== null;
  // The browser could not give the focus back to a mark while that was inert.
  named()?.focus({ preventScroll: true });
}

function close(attempt) {
  // A link to the mark would also scroll to it.
  const places = [document.scrollingElement, grid.parentElement].map((box) => [box, box.scrollLeft, box.scrollTop]);
  location.hash = attempt.querySelector("header a").hash;
  for (const [box, left, top] of places) box.scrollTo(left, top);
  followAddress();
}

function markBeside(mark, key) {
  const row = mark.closest("tr");
  if (key === "ArrowLeft" || key === "ArrowRight") {
    const marks = [...row.querySelectorAll("a")];
    return marks[marks.indexOf(mark) + (key === "ArrowLeft" ? -1 : 1)];
  }
  const towards = { ArrowUp: "previousElementSibling", ArrowDown: "nextElementSibling" }[key];
  for (let next = towards && row[towards]; next; next = next[towards]) {
    const below = isShown(next) && next.cells[mark.parentElement.cellIndex].querySelector("a");
    if (below) return below;
  }
  return undefined;
}

find.hidden = false;
document.querySelector(".filters").addEventListener("input", filter);
addEventListener("hashchange", followAddress);
addEventListener("DOMContentLoaded", followAddress);
addEventListener("load", followAddress);
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && openAttempt()) close(openAttempt());
  const plain = !(event.altKey || event.ctrlKey || event.metaKey);
  const next = plain && event.target.matches("a.mark") && markBeside(event.target, event.key);
  if (next) {
    event.preventDefault();
    next.focus();
  }
});
addEventListener("click", (event) => {
  const attempt = openAttempt();
  if (attempt && event.target.matches("html, body, article header a")) {
    event.preventDefault();
    close(attempt);
  } else if (event.target.matches("a.mark")) {
    // At once, so that the attempt is never drawn empty.
    event.preventDefault();
    location.hash = event.target.hash;
    followAddress();
  }
});
