// The controls above the report's views: the search box, the legend, which filters calls by kind, and the buttons that
// choose a colouring, which is the way in which calls are sorted into kinds. They only change the state in view.js, and
// pattern.js does the matching.

function drawLegend() {
  drawButtons(d3.select("#legend"), view.colouring.kinds, {
    draw: (buttons) => {
      buttons
        .attr("title", (kind) => `${capital(kind.why)}. Click to see only these.`)
        .attr("data-kind", (kind) => kind.kind);
      addSwatch(buttons, (kind) => kind.colour);
      buttons.append("span").text((kind) => `${kind.label} `);
      buttons.append("b").text((kind) => whole(kind.calls));
    },
    isPressed: (kind) => kind === view.kind,
    press: (kind) => view.change({ kind: kind === view.kind ? null : kind }),
  });
}

function drawColourings() {
  drawButtons(d3.select("#colourings"), report.colourings.length > 1 ? report.colourings : [], {
    draw: (buttons) => buttons.text((colouring) => colouring.title),
    isPressed: (colouring) => colouring === view.colouring,
    press: (colouring) => view.change({ colouring }),
  });
}

function describeKind({ calls, contexts, noun }) {
  const held = view.matches.length < calls ? `; the page holds ${whole(view.matches.length)}` : "";
  return plural(calls, noun) + (contexts === calls ? "" : `, standing for ${plural(contexts, "context")}`) + held;
}

// Returns the matches of the search that the views do not list. For each thing that hides some, there is a `text` that
// says so, and a button's `label` with the `changes` that show them.
function findHiddenMatches() {
  if (!view.query) return [];
  const { callList, colouring, hidden } = view;
  const found = [];
  if (hidden.length) {
    const kinds = [...new Set(hidden.map((call) => colouring.kindOf(call).label))].join(", ");
    const text = `The filter “${view.kind.label}” hides ${matchCount(hidden.length)} (${kinds}).`;
    found.push({ text, label: "Clear the filter", changes: { kind: null } });
  }
  // The list of differences lacks the calls on which the policies agree, but each policy's own list has them.
  for (const policy of colouring.name === "difference" ? report.policies : []) {
    const agreed = [...searchIn(policy).values()].filter((context) => !callList.callOf(context)).length;
    if (!agreed) continue;
    const text = `This view hides ${matchCount(agreed)} on which the policies agree.`;
    found.push({ text, label: `Show in ${policy.label}`, changes: { colouring: policy.colourings.decision } });
    break;
  }
  return found;
}

const matchCount = (count) => `${whole(count)} ${count === 1 ? "match" : "matches"}`;

function describeMatches() {
  const { matches } = view;
  const needsCallers = splitFrames(view.query).length > 1;
  const mayMiss = view.callList.calls.length < view.colouring.total() || (needsCallers && data.contexts.left_out);
  const where = mayMiss ? " on this page" : "";
  if (!matches.length)
    return `No call${where} matches.${data.contexts.hashed ? " Some names are hashed: give -b to see them." : ""}`;
  const inArguments = matches.filter((call) => call.fit === FITS.inArguments).length;
  const place = matches.indexOf(view.call);
  return (
    `${place < 0 ? "" : `${whole(place + 1)} of `}${plural(matches.length, "call")}${where}` +
    (inArguments ? `; the last ${whole(inArguments)} match only in arguments` : "")
  );
}

let hiddenMatches = []; // The result of `findHiddenMatches` for the current filter.

function describeSearch() {
  const hidden = hiddenMatches.map(({ text }) => text).join(" ");
  if (!hidden) return describeMatches();
  return view.matches.length ? `${describeMatches()}. ${hidden}` : hidden;
}

function drawStatus() {
  d3.select("#matches").text(view.query ? describeSearch() : view.kind ? describeKind(view.kind) : "");
  drawButtons(d3.select("#unhide"), hiddenMatches, {
    draw: (buttons) => buttons.text(({ label }) => label),
    isPressed: () => null,
    press: ({ changes }) => view.change(changes),
  });
  drawButtons(d3.select("#visit"), view.filtering && view.matches.length ? ["Previous", "Next"] : [], {
    draw: (buttons) => buttons.text(String).attr("title", (name) => (name === "Next" ? "Enter" : "Shift+Enter")),
    isPressed: () => null,
    press: (name) => visitMatch(name === "Next" ? 1 : -1),
  });
}

// The list of matches that Enter last stepped through. A new list starts at its best match, even if the selection is
// among the others.
let visited = null;

// Selects the next match. If every match is hidden, it first shows them.
function visitMatch(step) {
  if (!view.matches.length && hiddenMatches.length) view.change(hiddenMatches[0].changes);
  const { matches } = view;
  const at = visited === matches ? matches.indexOf(view.call) : -1;
  visited = matches;
  if (matches.length) reveal(matches.at(at < 0 ? Math.min(step, 0) : (at + step) % matches.length).match);
}

// A search redraws every view, so it waits for a pause in the typing.
const PAUSE_MILLISECONDS = 120;

function setUpToolbar() {
  const search = d3.select("#search");
  const typed = () => search.property("value").trim();
  const searchForTyped = () => typed() !== view.query && view.change({ query: typed() });
  let pause = null;
  let isTyping = false; // Whether the box has been edited since the last Enter.
  search.on("input", () => {
    isTyping = true;
    clearTimeout(pause);
    pause = setTimeout(searchForTyped, PAUSE_MILLISECONDS);
  });
  // Enter and Escape act on the search, so text that still waits for the pause is applied before their handlers run.
  search.on("keydown.first", (event) => ["Enter", "Escape"].includes(event.key) && searchForTyped());
  search.on("keydown.typing", (event) => (isTyping &&= event.key !== "Enter"));
  onKeys(search, { Enter: (event) => visitMatch(event.shiftKey ? -1 : 1) });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.ctrlKey || event.metaKey) return;
    // The key starts a new search even from inside the box, where the focus stays after Enter and Escape. It is text
    // only while the name `operator/` is being typed.
    const { value, selectionStart } = search.node();
    if (isTyping && event.target === search.node() && /operator ?$/.test(value.slice(0, selectionStart))) return;
    event.preventDefault();
    search.node().select();
  });
  // After Back, the browser restores the search box itself, and its text may be newer than the query in the URL.
  addEventListener("pageshow", () => setTimeout(searchForTyped));
  view.on(["query"], () => typed() !== view.query && search.property("value", view.query));
  view.on(["colouring"], drawColourings);
  view.on(["colouring", "kind"], drawLegend);
  view.on(FILTER, () => (hiddenMatches = findHiddenMatches()));
  view.on([...FILTER, ...SELECTION], drawStatus);
}
