// The server holds all state, and the address holds the search's number. Text from the server is
// only ever set as text.

const PAGE = 60;
const $ = (id) => document.getElementById(id);
const searchNumber = () => Number(location.hash.slice(1)) || null;
let shown = PAGE;
let uploadBytes = Infinity;
let queue = Promise.resolve();

// Actions run one after another, so that quick keys reach the server in order.
function act(action) {
  queue = queue.then(action).then(() => report(""), (error) => report(error.message));
}

function report(message) {
  $("message").textContent = message;
  $("message").hidden = !message;
}

async function request(path, body) {
  const options = body instanceof FormData ? { method: "POST", body }
    : body && { method: "POST", body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer. Is akic serve still running?");
  });
  const result = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(result.error);
  return result;
}

function fill(grid, cards) {
  const rows = cards.map((card) => card.row).join();
  if (grid.dataset.rows === rows) return false;
  grid.dataset.rows = rows;
  grid.replaceChildren(...cards.map(({ row, name }) => {
    const card = $("card").content.firstElementChild.cloneNode(true);
    const caption = card.querySelector("figcaption");
    card.dataset.row = row;
    card.querySelector("img").src = `/thumbnails/${row}`;
    caption.textContent = caption.title = name;
    return card;
  }));
  return true;
}

function showView(name) {
  for (const part of document.querySelectorAll("[data-view]")) part.hidden = part.dataset.view !== name;
}

async function showStart() {
  const state = await request(`/api/collection?${new URLSearchParams({ shown, name: $("filter").value })}`);
  showView("start");
  uploadBytes = state.uploadBytes;
  $("total").textContent = `${state.total.toLocaleString("en")} images`;
  $("more").hidden = shown >= state.total;
  $("earlier").hidden = $("labels").hidden = state.searches.length === 0;
  $("searches").replaceChildren(...state.searches.map(({ number, label, marks }) => {
    const [item, link, picture] = ["li", "a", "img"].map((tag) => document.createElement(tag));
    Object.assign(picture, { src: `/api/searches/${number}/query`, alt: "" });
    Object.assign(link, { href: `#${number}`, className: "button" });
    link.append(picture, `${label} (${marks} marked)`);
    item.append(link);
    return item;
  }));
  fill($("collection"), state.cards);
}

async function showSearch(action = "", body = undefined) {
  const path = `/api/searches/${searchNumber()}`;
  const state = await request(`${path}${action}?shown=${shown}`, body);
  const marks = Object.values(state.marks);
  const relevant = marks.filter(Boolean).length;
  showView("search");
  if (!$("query").src.endsWith(`${path}/query`)) $("query").src = `${path}/query`;
  $("ranking").href = `${path}/ranking.csv`;
  if (document.activeElement !== $("label")) $("label").value = state.label;
  $("status").textContent = `Round ${state.round}: ${relevant} relevant, ${marks.length - relevant} not`;
  $("question").textContent = state.questions.length ? "Are these what you want?" : "Every image is marked.";
  $("undo").disabled = !state.canUndo;
  $("next").disabled = !state.canAdvance;
  $("labels").hidden = false;
  $("more").hidden = shown >= state.total;
  fill($("results"), state.results);
  if (fill($("questions"), state.questions)) {
    scrollTo(0, 0);
    $("questions").firstElementChild?.focus({ preventScroll: true });
  }
  for (const card of document.querySelectorAll("[data-view=search] .card")) {
    card.dataset.mark = { true: "relevant", false: "irrelevant" }[state.marks[card.dataset.row]] ?? "";
    for (const answer of card.querySelectorAll(".answers button")) {
      answer.setAttribute("aria-pressed", answer.dataset.mark === card.dataset.mark);
    }
  }
}

const refresh = () => act(() => (searchNumber() ? showSearch() : showStart()));
const change = (action, body = {}) => act(() => showSearch(`/${action}`, body));
const mark = (card, mark) => change("mark", { row: Number(card.dataset.row), mark });
const begin = async (body) => { location.hash = (await request("/api/searches", body)).number; };

function upload(file) {
  if (!file) return;
  const body = new FormData();
  body.append("image", file);
  act(() => {
    if (file.size > uploadBytes) throw new Error(`${file.name} is larger than ${uploadBytes >> 20} MB.`);
    return begin(body);
  });
}

function move(card, key) {
  const cards = [...card.closest("main").querySelectorAll(".card")];
  const columns = getComputedStyle(card.parentElement).gridTemplateColumns.split(" ").length;
  const step = { arrowleft: -1, arrowright: 1, arrowup: -columns, arrowdown: columns }[key];
  cards[cards.indexOf(card) + step]?.focus();
}

document.addEventListener("click", ({ target }) => {
  const card = target.closest(".card");
  const answer = target.closest(".answers button")?.dataset.mark;
  if (answer) mark(card, answer === card.dataset.mark ? "cleared" : answer);
  else if (target.closest(".pick")) act(() => begin({ row: Number(card.dataset.row) }));
});

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input") || event.ctrlKey || event.metaKey || event.altKey) return;
  const card = event.target.closest(".card");
  const key = event.key.toLowerCase();
  const answer = { y: "relevant", n: "irrelevant" }[key];
  if (card && key.startsWith("arrow")) move(card, key);
  else if (card === event.target && key === "enter") card.querySelector(".pick").click();
  else if (!searchNumber()) return;
  else if (card && answer) { mark(card, answer); card.nextElementSibling?.focus(); }
  else if (key === "u") change("undo");
  else if (key === "r") change("round");
  else return;
  event.preventDefault();
});

$("undo").onclick = () => change("undo");
$("next").onclick = () => change("round");
$("label").onchange = () => change("label", { label: $("label").value });
$("more").onclick = () => { shown += PAGE; refresh(); };
$("filter").oninput = refresh;
$("file").onchange = () => { upload($("file").files[0]); $("file").value = ""; };
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => { event.preventDefault(); upload(event.dataTransfer.files[0]); };
onhashchange = () => { shown = PAGE; refresh(); };
refresh();
