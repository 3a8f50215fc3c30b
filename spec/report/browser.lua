-- Drives Chromium through its debugging pipe, so clicks and keys are real ones, and no port is opened.
local dkjson = require("dkjson")
local support = require("spec.support")

local browser = {}

local PROGRAM <const> = os.getenv("CHROMIUM") or "chromium"
-- stylua: ignore
local FLAGS <const> = table.concat({
  "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update",
  "--disable-sync --remote-debugging-pipe --user-data-dir=data",
  -- The browser's own pages, spare processes and animations would cost more than the specs do.
  "--no-startup-window --disable-extensions --disable-smooth-scrolling --disable-site-isolation-trials",
  "--in-process-gpu --disable-software-rasterizer --enable-features=NetworkServiceInProcess2",
  "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI,"
    .. "SpareRendererForSitePerProcess,RenderDocument,PaintHolding",
  -- No page lives long enough to repay optimized code, or frequent collections.
  "--js-flags=--no-opt,--min-semi-space-size=64",
  -- The specs change the address faster than a page is otherwise allowed to.
  "--disable-ipc-flooding-protection",
}, " ")
local COMMAND <const> = "cd %s && exec timeout 600 %s %s %s 3<&0 4>replies >log 2>&1"
-- stylua: ignore
local KEY_CODES <const> = {
  Backspace = 8, Tab = 9, Enter = 13, Escape = 27, PageUp = 33, PageDown = 34, End = 35, Home = 36, ArrowLeft = 37,
  ArrowUp = 38, ArrowRight = 39, ArrowDown = 40,
}
local SHIFT <const> = 8

local Browser = {}
Browser.__index = Browser

function Browser:receive()
  local line = self.replies:read("l") or error("the browser has ended: " .. support.read(self.scratch:path("log")))
  local message = assert(dkjson.decode(line))
  assert(message.method ~= "Runtime.exceptionThrown", line)
  self.events[message.method or ""] = true
  return message
end

function Browser:send(method, params)
  self.sent = self.sent + 1
  local message = { id = self.sent, sessionId = self.session, method = method, params = params }
  assert(self.commands:write(dkjson.encode(message), "\0")):flush()
  repeat
    message = self:receive()
  until message.id == self.sent
  return assert(message.result, message.error and message.error.message)
end

-- Calls a JavaScript function, which is given as text, and returns its value.
function Browser:call(source, ...)
  local expression = ("(%s)(...%s)"):format(source, dkjson.encode({ ... }))
  local reply = self:send("Runtime.evaluate", { expression = expression, returnByValue = true, awaitPromise = true })
  if reply.exceptionDetails then
    error(reply.exceptionDetails.exception.description or reply.exceptionDetails.text, 2)
  end
  return reply.result.value
end

function Browser:load(method, params)
  self.events = {}
  self:send(method, params)
  while not self.events["Page.frameStoppedLoading"] do
    self:receive()
  end
  self:settle()
end

-- Sets the window's `width` and `height`, and whether its colours are `dark`.
function Browser:emulate(options)
  options = options or {}
  local scheme = { name = "prefers-color-scheme", value = options.dark and "dark" or "light" }
  local screen =
    { width = options.width or 1280, height = options.height or 800, deviceScaleFactor = 1, mobile = false }
  self:send("Emulation.setEmulatedMedia", { features = { scheme } })
  self:send("Emulation.setDeviceMetricsOverride", screen)
end

-- Opens a file, with the options of `emulate`.
function Browser:visit(path, options)
  self:emulate(options)
  -- With a query that is new, the file is loaded afresh even if it is the one that is open.
  self:load("Page.navigate", { url = ("file://%s?%d"):format(path, self.sent) })
end

function Browser:leave_and_come_back()
  self:load("Page.navigate", { url = "file://" .. self.scratch:write("elsewhere.html", "<p>Elsewhere") })
  local history = self:send("Page.getNavigationHistory")
  self:load("Page.navigateToHistoryEntry", { entryId = history.entries[history.currentIndex].id })
end

-- Waits until a JavaScript function returns a true value. The deadline only ends a spec that has failed.
function Browser:wait_until(source, ...)
  local waiting = [[async (...values) => {
    const deadline = performance.now() + 30000;
    while (!(%s)(...values)) {
      if (performance.now() > deadline) throw new Error("waited in vain");
      await new Promise((done) => setTimeout(done, 2));
    }
  }]]
  self:call(waiting:format(source), ...)
end

-- Waits for the next frame, before which the page is told of any scrolling.
function Browser:settle()
  self:call("() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
end

-- Goes Back (-1) or Forward (1) within the page.
function Browser:go(step)
  self:call(
    [[(step) => new Promise((done, fail) => {
      if (!(step < 0 ? navigation.canGoBack : navigation.canGoForward)) fail(new Error("there is no such entry"));
      addEventListener("hashchange", () => done(), { once: true });
      history.go(step);
    })]],
    step
  )
end

function Browser:move_to(x, y)
  self:send("Input.dispatchMouseEvent", { type = "mouseMoved", x = x, y = y })
end

-- `times` is 2 for a double click.
function Browser:click_at(x, y, times)
  for count = 1, times or 1 do
    for _, kind in ipairs({ "mousePressed", "mouseReleased" }) do
      self:send("Input.dispatchMouseEvent", { type = kind, x = x, y = y, button = "left", clickCount = count })
    end
  end
end

-- Returns the middle of the first element that matches, and holds any `text`. If that is out of sight, it scrolls
-- there, and then the element must not be covered.
function Browser:place_of(selector, text)
  return table.unpack(self:call(
    [[async (selector, text = "") => {
      const element = [...document.querySelectorAll(selector)].find((each) => each.textContent.includes(text));
      if (!element) throw new Error(`no ${selector} holds "${text}"`);
      const middle = () => {
        const { left, top, width, height } = element.getClientRects()[0];
        return [left + width / 2, top + height / 2];
      };
      const isInSight = () => element.contains(document.elementFromPoint(...middle()));
      if (isInSight()) return middle();
      element.scrollIntoView({ block: "center" });
      await new Promise(requestAnimationFrame);
      if (!isInSight()) throw new Error(`${selector} is covered`);
      return middle();
    }]],
    selector,
    text
  ))
end

function Browser:click(selector, text)
  self:click_at(self:place_of(selector, text))
end

function Browser:double_click(selector, text)
  local x, y = self:place_of(selector, text)
  self:click_at(x, y, 2)
end

-- A key is a character or a name, perhaps after "Shift+".
function Browser:press(...)
  for _, name in ipairs({ ... }) do
    local key = name:match("^Shift%+(.+)") or name
    local event = { key = key, windowsVirtualKeyCode = KEY_CODES[key], modifiers = key ~= name and SHIFT or 0 }
    event.type, event.text = "keyDown", key == "Enter" and "\r" or not KEY_CODES[key] and key or nil
    self:send("Input.dispatchKeyEvent", event)
    event.type, event.text = "keyUp", nil
    self:send("Input.dispatchKeyEvent", event)
  end
end

function Browser:type(text)
  for character in text:gmatch(utf8.charpattern) do
    self:press(character)
  end
end

function Browser:paste(text)
  self:send("Input.insertText", { text = text })
end

-- The text of each element that matches and is shown.
function Browser:texts(selector)
  return self:call(
    "(all) => [...document.querySelectorAll(all)].filter((e) => e.checkVisibility()).map((e) => e.textContent)",
    selector
  )
end

function Browser:text(selector)
  return table.concat(self:texts(selector), "\n")
end

-- The browser ends when its pipe does.
function Browser:close()
  self.commands:close()
  self.replies:close()
  self.scratch:close()
end
Browser.__close = Browser.close

function browser.open()
  local scratch = support.scratch()
  support.must({ "mkfifo", scratch:path("replies") })
  local line = COMMAND:format(
    support.quote(scratch.folder),
    support.quote(PROGRAM),
    FLAGS,
    support.must("id -u") == "0\n" and "--no-sandbox" or ""
  )
  local self =
    setmetatable({ scratch = scratch, sent = 0, events = {}, commands = assert(io.popen(line, "w")) }, Browser)
  self.replies = assert(io.popen([[stdbuf -oL tr '\0' '\n' <]] .. support.quote(scratch:path("replies"))))
  local target = self:send("Target.createTarget", { url = "about:blank" })
  self.session = self:send("Target.attachToTarget", { targetId = target.targetId, flatten = true }).sessionId
  self:send("Page.enable")
  self:send("Runtime.enable")
  return self
end

return browser
