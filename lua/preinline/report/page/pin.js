// Keeps the tree's marked context in sight, wherever in the page it was selected.
//
// The tree is sticky. As the page scrolls past it, its frame shrinks to a strip of a few rows, which stays above the
// plot and the tables. Selecting a dot or a row zooms to the context's caller, so the strip has room for both.

const TREE_PIXELS = 16 * ROW_PIXELS;
const STRIP_PIXELS = 4 * ROW_PIXELS;
const PIN_MARGIN_PIXELS = 8;

const boxOf = (id) => document.getElementById(id).getBoundingClientRect();
const positionOf = (id) => getComputedStyle(document.getElementById(id)).position;

function pinTree() {
  const [section, frame] = ["contexts", "tree-frame"].map((id) => document.getElementById(id));
  const toolbar = positionOf("toolbar") === "sticky" ? boxOf("toolbar").height : 0;
  // The heading scrolls away, and the section sticks once its path has reached the toolbar.
  const top = toolbar + PIN_MARGIN_PIXELS - (boxOf("path").top - boxOf("contexts").top);
  section.style.top = `${top}px`;
  const full = parseFloat(frame.style.height); // The reader may have resized the frame.
  const passed = boxOf("contexts").top - boxOf("calls").top;
  const lost = Math.max(0, Math.min(Math.round(passed), full - STRIP_PIXELS));
  section.classList.toggle("pinned", lost > 0);
  frame.style.maxHeight = lost ? `${full - lost}px` : "";
  // The next section gains the height that the frame loses, so that nothing moves under the reader.
  section.nextElementSibling.style.marginTop = `${lost}px`;
  const stripEnd = top + section.offsetHeight - frame.offsetHeight + STRIP_PIXELS;
  const covered = positionOf("contexts") === "sticky" ? stripEnd : toolbar;
  document.documentElement.style.scrollPaddingTop = `${covered + PIN_MARGIN_PIXELS}px`;
  const marked = frame.querySelector(".selected");
  if (marked) scrollWithin(frame, marked);
}

// Scrolls down, by at most `limit`, until a row of the tree and the next few are clear of the foot of the window. In a
// narrow window the selection panel covers that.
function scrollDownTo(row, limit = Infinity) {
  const foot = positionOf("selection") === "fixed" ? boxOf("selection").top : innerHeight;
  const wanted = Math.min(row.getBoundingClientRect().top + STRIP_PIXELS, boxOf("tree-frame").bottom);
  scrollBy(0, Math.max(0, Math.min(wanted - foot, limit)));
}

function setUpPin() {
  d3.select("#tree-frame").style("height", `${TREE_PIXELS}px`);
  for (const type of ["scroll", "resize"]) addEventListener(type, pinTree);
  view.on([...FILTER, ...SELECTION, "focus"], pinTree);
}

// Starts to scroll to what the reader selects or searches for. It is called once the page has opened, so that the page
// opens at its top.
function followInTree() {
  view.on(["query"], () => view.query && scrollDownTo(document.getElementById("tree-frame"), boxOf("toolbar").top));
  view.on(["context"], () => {
    const marked = document.querySelector(".cell.selected, #tree-away:not(:empty)");
    if (marked) scrollDownTo(marked);
  });
}
