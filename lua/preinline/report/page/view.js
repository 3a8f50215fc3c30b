// What the user is looking at. Every view draws from this alone, and the address keeps it for Back and for a reload.

const view = {
  lens: report.lenses[0],
  query: "",
  kind: null,
  focus: report.top,
  context: null, // The selection is this context's call.
  run: null, // Or this run of a search.
  across: null, // The names of what the runs are plotted by, if the user has chosen.
  up: null,
  call: null,
  matches: [], // The calls that pass the filter, best first.
  fitOf: () => FITS.exactly,
  listeners: [],

  get study() {
    return this.lens?.study;
  },
  get filtering() {
    return Boolean(this.query || this.kind);
  },
  // The listener hears of a change to any of `keys`.
  on(keys, listener) {
    this.listeners.push({ keys, listener });
  },
  start(state) {
    this.update(state, () => true);
  },
  change(changes) {
    const before = { ...this };
    const kind = changes.lens && changes.lens !== this.lens ? null : this.kind;
    // To select the same thing again is to ask to see it.
    this.update({ kind, ...changes }, (key) => this[key] !== before[key] || (key === "context" && key in changes));
    if (!isKeyRepeating) save();
  },
  update(state, hasChanged) {
    Object.assign(this, state);
    this.call = this.study?.callOf(this.context) ?? null;
    if (this.lens && FILTER.some(hasChanged)) applyFilter();
    for (const { keys, listener } of this.listeners) if (keys.some(hasChanged)) listener();
  },
  passes(context) {
    const call = this.study.callOf(context);
    return (!this.kind || (call && this.lens.kindOf(call) === this.kind)) && this.fitOf(context) > 0;
  },
};

const FILTER = ["lens", "query", "kind"];
const SELECTION = ["lens", "context", "run"];

// Gives each call its `fit`, 0 if it is filtered out, and `match`, the hottest of its contexts that pass.
function applyFilter() {
  view.fitOf = view.query ? compilePattern(view.query) : () => FITS.exactly;
  for (const call of view.study.calls) {
    call.match = call.hottest;
    call.fit = view.passes(call.hottest) ? view.fitOf(call.hottest) : 0;
  }
  for (const context of view.query ? report.contexts : []) {
    const call = view.study.callOf(context);
    if (call && (!call.fit || context.entry > call.match.entry) && view.passes(context)) {
      Object.assign(call, { match: context, fit: view.fitOf(context) });
    }
  }
  view.matches = view.study.calls.filter((call) => call.fit);
  if (view.query) view.matches.sort((a, b) => a.fit - b.fit);
}

// The context of the selection that the tree can show, if any.
function drawnSelection() {
  if (!view.context || view.context.drawn) return view.context;
  return view.call && (drawnContextsOf(view.study, view.call)[0] ?? null);
}

// Selects a context, and zooms to show it among its siblings or, if it is left out, to its callers.
function reveal(context) {
  const call = view.study.callOf(context);
  const shown = context.drawn ? context : call && drawnContextsOf(view.study, call)[0];
  const nearest = shown ? shown.parent : [...framesOf(context)].find((above) => above.drawn);
  view.change({ context, run: null, focus: nearest ?? report.top });
}

function save() {
  const place = (at) => (at >= 0 ? at + 1 : "");
  const fields = {
    view: report.lenses.indexOf(view.lens) > 0 ? place(report.lenses.indexOf(view.lens)) : "",
    q: view.query,
    kind: view.kind?.kind ?? "",
    zoom: place(view.focus.at),
    context: place(view.context?.at),
    run: place(report.search?.runs.indexOf(view.run)),
    across: view.across ?? "",
    up: view.up ?? "",
  };
  history.replaceState(null, "", `#${new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== ""))}`);
}

// Browsers refuse to rewrite the address as often as a held key repeats.
let isKeyRepeating = false;
addEventListener("keydown", (event) => (isKeyRepeating = event.repeat), true);
for (const type of ["keyup", "blur"]) {
  addEventListener(type, () => {
    if (isKeyRepeating) save();
    isKeyRepeating = false;
  });
}

// The changes that bring back what the address says. It may be from another page, so whatever does not fit is dropped.
function savedView() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const lens = report.lenses[fields.get("view") - 1] ?? report.lenses[0];
  const focus = report.contexts[fields.get("zoom") - 1];
  return {
    lens,
    query: fields.get("q") ?? "",
    kind: lens?.kinds.find(({ kind }) => kind === fields.get("kind")) ?? null,
    focus: focus?.drawn ? focus : report.top,
    context: report.contexts[fields.get("context") - 1] ?? null,
    run: report.search?.runs[fields.get("run") - 1] ?? null,
    across: fields.get("across"),
    up: fields.get("up"),
  };
}
