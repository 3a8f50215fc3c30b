-- The options that ask for an HTML report. They are apart from report/init.lua, so that a run which writes no page can
-- check its options without loading the report's code.

---@class preinline.PageOptions
---@field report? string The path of the report, which ends in .html.
---@field title? string What the report's heading calls the input.

---The options of a page that shows contexts and calls.
---@class preinline.ReportOptions: preinline.PageOptions
---@field report_limit? integer How many contexts, and how many of the hottest calls, the report holds. Default 20,000.

-- The types of the fields of those two classes, for `options.check`.
local PAGE <const> = { report = "string", title = "string|number" }

return { PAGE = PAGE, REPORT = require("preinline.base.tables").extend(PAGE, { report_limit = "integer" }) }
