// Uses a report as a person would, and leaves what it saw in an attribute for spec/report_spec.lua.
{
  const all = (selector) => [...document.querySelectorAll(selector)];
  const one = (selector) => document.querySelector(selector);
  const texts = (selector) => all(selector).map((element) => element.textContent);
  const cells = (filter = "") => all(".cell" + filter).map((cell) => `${cell.textContent} ${cell.dataset.fate ?? ""}`.trim());
  const named = (selector, text) => all(selector).find((element) => element.textContent === text);
  const press = (target, key) => target.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  const type = (text) => Object.assign(one("#search"), { value: text }).dispatchEvent(new Event("input"));

  const seen = { cells: cells(), hot_share: named(".cell", "hot").offsetWidth / one("#tree").offsetWidth };
  seen.declined = all("#declined tbody tr").map((row) => [...row.cells].map((cell) => cell.textContent));
  seen.figures = texts(".figure");
  seen.inlined = texts("#inlined td:first-child");

  named(".cell", "hot").click();
  Object.assign(seen, { zoomed: cells(), path: texts("#path button"), details: one("#details").textContent });
  press(document.body, "Escape");
  seen.zoomed_out = cells();

  type("Vector<char*");
  seen.found = cells(":not(.dim)");
  seen.matches = one("#matches").textContent;
  seen.found_inlined = texts("#inlined td:first-child");
  press(one("#search"), "Enter");
  seen.visited = one("#details").textContent;
  type("");

  named("#legend button", "declined").click();
  seen.only_declined = cells(":not(.dim)");
  named("#legend button", "declined").click();

  const { x, y } = one("#plot svg").getBoundingClientRect();
  one("#inlined tbody tr").click();
  const dot = one("#plot circle").getBoundingClientRect();
  const [clientX, clientY] = [dot.x + dot.width / 2, dot.y + dot.height / 2];
  seen.dot_painted = one("canvas").getContext("2d").getImageData(clientX - x, clientY - y, 1, 1).data[3] > 0;
  all("#declined tbody tr").at(-1).click();
  one("#plot svg").dispatchEvent(new MouseEvent("click", { clientX, clientY }));
  seen.dot_selects = one("#details h3").textContent;

  all("#declined tbody tr").at(-1).click();
  all("#declined tbody tr").at(-1).dispatchEvent(new MouseEvent("mousemove"));
  Object.assign(seen, { title: document.title, injected: all("img, i, main b, #tooltip b").length });
  document.body.dataset.seen = encodeURIComponent(JSON.stringify(seen));
}
