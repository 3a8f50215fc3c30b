// The state of the report's page: what is selected, searched for, filtered and zoomed in on.
//
// This is the model of an observer pattern. A view calls `view.change` and redraws in a listener of `view.on`, so no
// view knows another. The state is also kept in the URL's fragment, for Back, for a reload and for sharing.

const view = {
  colouring: report.colourings[0],
  query: "",
  kind: null, // The only kind of call to show, if one is chosen in the legend.
  focus: report.top, // The context that the tree is zoomed in on.
  context: null, // The selection is this context's call.
  run: null, // The selection is this run of an experiment, if it is not a context.
  across: null, // The names of what the runs are plotted by, if the user has chosen.
  up: null,
  call: null, // The selected context's call in the current list. `update` derives this field and the next three.
  matches: [], // The calls that pass the filter, best first.
  hidden: [], // The calls that match the search, but are not of `kind`.
  fitOf: () => FITS.exactly, // Ranks how well a context matches the search (see pattern.js), or gives 0 for no match.
  listeners: [],

  get callList() {
    return this.colouring?.callList;
  },
  get hasSelection() {
    return Boolean(this.context || this.run);
  },
  get filtering() {
    return Boolean(this.query || this.kind);
  },
  // Calls `listener` after each change to any of `keys`.
  on(keys, listener) {
    this.listeners.push({ keys, listener });
  },
  // Applies a reader's action, and saves the state in the URL. `visits` says that it only goes to another call.
  change(changes, { visits = false } = {}) {
    this.apply(changes);
    isWalking = visits && isByKey;
    if (!isKeyRepeating) save();
  },
  // Applies changes without saving them. Each colouring has its own kinds, so a new colouring clears `kind`.
  apply(changes) {
    const before = { ...this };
    const kind = changes.colouring && changes.colouring !== this.colouring ? null : this.kind;
    // Selecting the same context again counts as a change, so that the views scroll back to it.
    this.update({ kind, ...changes }, (key) => this[key] !== before[key] || (key === "context" && key in changes));
  },
  // Sets the state, and tells the listeners of each key that `hasChanged`.
  update(state, hasChanged = () => true) {
    Object.assign(this, state);
    this.call = this.callList?.callOf(this.context) ?? null;
    if (this.colouring && FILTER.some(hasChanged)) applyFilter();
    for (const { keys, listener } of this.listeners) if (keys.some(hasChanged)) listener();
  },
  passes(context) {
    const call = this.callList.callOf(context);
    return (!this.kind || (call && this.colouring.kindOf(call) === this.kind)) && this.fitOf(context) > 0;
  },
};

// The keys of `view` that decide which calls pass, and those that decide which is selected.
const FILTER = ["colouring", "query", "kind"];
const SELECTION = ["colouring", "context", "run"];

// Returns a map from each call of a list that the search finds to the hottest of its contexts that match.
function searchIn(callList) {
  const found = new Map(callList.calls.filter((call) => view.fitOf(call.hottest)).map((call) => [call, call.hottest]));
  for (const context of view.query ? report.contexts : []) {
    const call = callList.callOf(context);
    if (call && context.entry > (found.get(call)?.entry ?? -1) && view.fitOf(context)) found.set(call, context);
  }
  return found;
}

// Gives each call its `fit`, 0 if it is filtered out, and `match`, the hottest of its contexts that pass.
function applyFilter() {
  view.fitOf = view.query ? compilePattern(view.query) : () => FITS.exactly;
  const { calls } = view.callList;
  const found = searchIn(view.callList);
  for (const call of calls) {
    call.match = found.get(call) ?? call.hottest;
    call.fit = view.passes(call.match) ? view.fitOf(call.match) : 0;
  }
  view.matches = calls.filter((call) => call.fit);
  view.hidden = calls.filter((call) => !call.fit && found.has(call));
  if (view.query) view.matches.sort((a, b) => a.fit - b.fit);
}

// Returns the context of the selection that the tree can show, if any.
function drawnSelection() {
  if (!view.context || view.context.drawn) return view.context;
  return view.call && (drawnContextsOf(view.callList, view.call)[0] ?? null);
}

// Selects a context, and zooms the tree to its caller. If the tree lacks the context, it zooms to the caller of another
// context of the same call, or else to the nearest caller that is drawn.
function reveal(context) {
  const call = view.callList.callOf(context);
  const shown = context.drawn ? context : call && drawnContextsOf(view.callList, call)[0];
  const nearest = shown ? shown.parent : [...framesOf(context)].find((above) => above.drawn);
  view.change({ context, run: null, focus: nearest ?? report.top }, { visits: true });
}

// Returns the part of a URL's fields in which a change is a step for Back. Typing on in a search is no step, and nor is
// a selection that leaves the zoom as it is.
const stepOf = (fields) =>
  JSON.stringify([fields.has("q"), ...["view", "kind", "zoom", "across", "up"].map((key) => fields.get(key))]);

// A walk goes from call to call by the keys. It is one step for Back however often it zooms, or a long one would push
// all else out of the browser's history. `isWalkSaved` says that the current entry is such a walk's.
let [isByKey, isWalking, isWalkSaved] = [false, false, false];
for (const type of ["keydown", "pointerdown"]) addEventListener(type, () => (isByKey = type === "keydown"), true);
addEventListener("popstate", () => (isWalkSaved = false));

// Writes the state to the URL's fragment, in a new entry of the browser's history if it is a step.
function save() {
  const place = (at) => (at >= 0 ? at + 1 : "");
  const fields = {
    view: report.colourings.indexOf(view.colouring) > 0 ? place(report.colourings.indexOf(view.colouring)) : "",
    q: view.query,
    kind: view.kind?.kind ?? "",
    zoom: place(view.focus.at),
    context: place(view.context?.at),
    run: place(report.experiment?.runs.indexOf(view.run)),
    across: view.across ?? "",
    up: view.up ?? "",
  };
  const next = new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== ""));
  const isStep = isWalkSaved ? !isWalking : stepOf(next) !== stepOf(new URLSearchParams(location.hash.slice(1)));
  isWalkSaved = isWalking && (isWalkSaved || isStep);
  // An empty fragment would stand for the first selection, and not for none.
  history[isStep ? "pushState" : "replaceState"](null, "", `#${String(next) || "context=0"}`);
}

// Browsers refuse to rewrite the address as often as a held key repeats, so saving waits until the key is released.
let isKeyRepeating = false;
addEventListener("keydown", (event) => (isKeyRepeating = event.repeat), true);
for (const type of ["keyup", "blur"]) {
  addEventListener(type, () => {
    if (isKeyRepeating) save();
    isKeyRepeating = false;
  });
}

// Returns the state that the URL holds. The URL may be from another report, so whatever does not fit is dropped.
function savedView() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const colouring = report.colourings[fields.get("view") - 1] ?? report.colourings[0];
  const focus = report.contexts[fields.get("zoom") - 1];
  return {
    colouring,
    query: fields.get("q") ?? "",
    kind: colouring?.kinds.find(({ kind }) => kind === fields.get("kind")) ?? null,
    focus: focus?.drawn ? focus : report.top,
    context: report.contexts[fields.get("context") - 1] ?? null,
    run: report.experiment?.runs[fields.get("run") - 1] ?? null,
    across: fields.get("across"),
    up: fields.get("up"),
  };
}
