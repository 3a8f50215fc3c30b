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

// Each of the next functions tests one form of a name, `text`. model.js derives the forms.
const equals = (text, wanted) => text === wanted;
const contains = (text, wanted) => containsInOrder(text, wanted.split("*"));

// A suffix may be written as in a symbol: `feed.cold` for `feed (.cold)`.
const equalsInEitherStyle = (text, wanted) => text === wanted || text.replace(/ \((\.[^ ]*)\)$/, "$1") === wanted;

// Each `...` stands for any text but the suffix, or else `feed(...)` would also find `feed(long) (.resume)`.
function isShortenedTo(text, wanted) {
  const pieces = wanted.split("...");
  const hasEnds = pieces.length > 1 && text.startsWith(pieces[0]) && text.endsWith(pieces.at(-1));
  return hasEnds && containsInOrder(text, pieces) && suffixOf(text) === suffixOf(wanted);
}

// Whether `text` is the wanted name, followed at most by parameters or a suffix. A `)::` in the rest means that `text`
// names something inside the wanted function, such as a lambda, which is no match.
const isExtensionOf = (text, wanted) =>
  text.startsWith(wanted) && /^($| ?[.(](?!.*\)::))/.test(text.slice(wanted.length));

// A rule finds the names of which some form passes its test. The first rule that finds any name wins.
const RULES = [
  // 1. The symbol, or its GUID. The page computes no MD5, so a GUID finds only a name that is hashed.
  { test: equals, forms: ["symbol"] },
  // 2. The demangled name, or the symbol without the suffixes that the compiler ignores.
  { test: equals, forms: ["demangled", "canonical"] },
  // 3. A substring of the symbol or of the demangled name, where `*` stands for any text.
  { test: contains, forms: ["symbol", "demangled"] },
  // 4. The name without its arguments.
  { test: equalsInEitherStyle, forms: ["qualified"] },
  // 5. The name as preinline prints it when it is too long.
  { test: isShortenedTo, forms: ["demangled", "qualified"] },
  // 6. The path, or the name without its parameters or its suffix.
  { test: isExtensionOf, forms: ["symbol", "demangled", "path"] },
  // 7. A substring of the path.
  { test: contains, forms: ["path"] },
];

// Ranks a name that matches. The fit is best if the wanted text is the last components of the function's path (its
// qualified name), and worst if the text is found only in the arguments.
function fitOf(name, wanted) {
  // The wanted text is cut off at its own arguments, but not at the brackets of `operator()` or `operator<`.
  const pieces = (wanted.replace(/(?<!operator\W*)[(<].*/, "") || wanted).split("*").filter(Boolean);
  if (!containsInOrder(name.path, pieces) && !containsInOrder(name.short, pieces)) {
    return contains(name.demangled, wanted) ? FITS.inArguments : FITS.inName;
  }
  const last = pieces.at(-1)?.replace(/^::/, "") ?? "";
  return !pieces.length || name.path === last || name.path.endsWith(`::${last}`) ? FITS.exactly : FITS.inName;
}

const inLowerCase = (name) => Object.fromEntries(Object.entries(name).map(([key, text]) => [key, text.toLowerCase()]));

// Returns a map from each name that `wanted` stands for to its fit. If no rule finds a name, the function calls itself
// once more, with `wanted` and all `names` in lower case.
function findNames(wanted, names = report.names) {
  for (const { test, forms } of RULES) {
    const passes = (name) => forms.some((form) => test(name[form], wanted));
    const fit = (name) => (test === equals ? FITS.exactly : fitOf(name, wanted));
    const found = names.flatMap((name, at) => (passes(name) ? [[report.names[at], fit(name)]] : []));
    if (found.length) return new Map(found);
  }
  return names === report.names ? findNames(wanted.toLowerCase(), names.map(inLowerCase)) : new Map();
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

// Returns a function that gives a context's fit, which is the worst of its frames' fits, or 0 if it does not match.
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
