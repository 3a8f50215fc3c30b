// The search of the report, which takes the patterns of `--explain`: a name, or the innermost frames of a context.
//
// The page works offline, so this file repeats names/match.lua, rule for rule, and names/pattern.lua. The cases in
// spec/report/name_cases.lua are run against both. The page adds two things: it ranks the matches, and it ignores case
// if nothing matches otherwise.

// The ranks of a match, which the page calls its fit. Every list puts the lowest first.
const FITS = { exactly: 1, inName: 2, inArguments: 3 };

function containsInOrder(text, pieces) {
  let from = 0;
  for (const piece of pieces) {
    from = text.indexOf(piece, from);
    if (from < 0) return false;
    from += piece.length;
  }
  return true;
}

const suffixOf = (text) => text.match(/ \(\.[^.() ][^() ]*\)$/)?.[0];
const canonicalName = (symbol) => symbol.replace(/(\.__uniq\.[^.]*)?(\.part\.[^.]*)?(\.llvm\.[^.]*)?$/, "");

// Returns whether `wanted` is `text` with some parts replaced by `...`. The suffix may not be such a part.
function shortens(wanted, text) {
  const pieces = wanted.split("...");
  const hasEnds = text.startsWith(pieces[0]) && text.endsWith(pieces.at(-1));
  return hasEnds && containsInOrder(text, pieces) && suffixOf(text) === suffixOf(wanted);
}

// Returns whether `text` is `wanted` followed by a suffix or by parameters, and not a lambda inside it.
const isExtension = (text, wanted) => text.startsWith(wanted) && /^ ?[.(](?!.*\)::)/.test(text.slice(wanted.length));

// The first rule that finds any name wins.
const RULES = [
  // 1. The symbol, or its GUID. The page computes no MD5, so a GUID finds only a name that is hashed.
  (name, wanted) => name.symbol === wanted,
  // 2. The demangled name, or the symbol without `.llvm.N`, `.part.N` and `.__uniq.N`.
  (name, wanted) => name.demangled === wanted || canonicalName(name.symbol) === wanted,
  // 3. A substring of the symbol or of the demangled name, where `*` stands for any text.
  (name, wanted) => [name.symbol, name.demangled].some((text) => containsInOrder(text, wanted.split("*"))),
  // 4. The name without its arguments. A suffix may be written as in a symbol: `feed.cold` for `feed (.cold)`.
  (name, wanted) => name.qualified === wanted || name.qualified.replace(/ \((\.[^ ]*)\)$/, "$1") === wanted,
  // 5. The name as preinline prints it when it is too long.
  (name, wanted) => wanted.includes("...") && (shortens(wanted, name.demangled) || shortens(wanted, name.qualified)),
  // 6. The path, or any form of the name without its parameters or its suffix.
  (name, wanted) =>
    name.path === wanted || [name.symbol, name.demangled, name.path].some((text) => isExtension(text, wanted)),
  // 7. A substring of the path.
  (name, wanted) => containsInOrder(name.path, wanted.split("*")),
];

// Ranks a name that matches. The best fit ends the function's path, and the worst lies only in its arguments.
function fitOf(name, wanted) {
  const pieces = (wanted.replace(/(?<!operator\W*)[(<].*/, "") || wanted).split("*").filter(Boolean);
  if (!containsInOrder(name.path, pieces) && !containsInOrder(name.short, pieces)) {
    return containsInOrder(name.demangled, wanted.split("*")) ? FITS.inArguments : FITS.inName;
  }
  const last = pieces.at(-1)?.replace(/^::/, "") ?? "";
  return !pieces.length || name.path === last || name.path.endsWith(`::${last}`) ? FITS.exactly : FITS.inName;
}

const inLowerCase = (name) =>
  Object.fromEntries(Object.entries(name).map(([form, text]) => [form, text.toLowerCase()]));

// Returns a map from each name that `wanted` stands for to its fit. `forms` is what to compare for each of the names.
function findNames(wanted, forms = report.names) {
  for (const [index, rule] of RULES.entries()) {
    const fit = (name) => (index < 2 ? FITS.exactly : fitOf(name, wanted));
    const found = forms.flatMap((name, at) => (rule(name, wanted) ? [[report.names[at], fit(name)]] : []));
    if (found.length) return new Map(found);
  }
  return forms === report.names ? findNames(wanted.toLowerCase(), forms.map(inLowerCase)) : new Map();
}

// Returns the frames of a pattern, innermost first. `main:3` stands for whatever is called there.
function splitFrames(pattern) {
  const frames = pattern
    .replace(/^\[([^\]].*)\]$/, "$1")
    .split(" @ ")
    .map((frame) => {
      const [, name, site] = frame.trim().match(/^(.*[^:]):(\d+\.?\d*)$/) ?? [null, frame.trim()];
      return { name, site: site?.replace(/\.0*$/, "") };
    });
  if (frames.at(-1).site) frames.push({ name: "*" });
  return frames.reverse();
}

// Returns a function that gives a context's fit, or 0 if it does not match.
function compilePattern(pattern) {
  const frames = splitFrames(pattern).map(({ name, site }) => ({ names: findNames(name), site }));
  return (context) => {
    let [at, callee, worst] = [context, null, FITS.exactly];
    for (const { names, site } of frames) {
      const fit = at && names.get(at.name);
      if (!fit || (site && callee.site !== site)) return 0;
      [at, callee, worst] = [at.parent, at, Math.max(worst, fit)];
    }
    return worst;
  };
}
