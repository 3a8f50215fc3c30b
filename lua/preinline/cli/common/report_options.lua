-- The options `--report` and `--report-limit`, which ask for a self-contained HTML page about the inlining decisions or
-- an experiment's results. The main command (cli/run.lua), `compare`, `sweep` and `tune` all declare and check them
-- through this module. report/init.lua writes the page.
local arguments = require("preinline.cli.common.arguments")
local console = require("preinline.cli.common.console")
local files = require("preinline.base.files")
local text = require("preinline.base.text")

local report_options = {}

---@param parser table
---@param purpose string The words of the help that say what the page is for.
---@param has_tree? boolean The page shows the tree of contexts, whose size `--report-limit` bounds.
function report_options.configure(parser, purpose, has_tree)
  parser:option("--report", ("Write a page %s in a browser."):format(purpose)):argname("FILE.html")
  if has_tree then
    arguments.add_number(parser, "--report-limit", 1, "How many contexts the page holds. Default: 20000.")
  end
end

---Checks the options, and returns them with the page's title, which names the input profiles.
---@param args table
---@return preinline.ReportOptions
function report_options.parse(args)
  console.check_usage(args.report and select(2, require("preinline.report").check_path(args.report)))
  if args.report_limit and not args.report then
    console.usage("--report-limit needs --report")
  end
  local first, more = files.name(args.profile[1]), #args.profile - 1
  local title = more > 0 and ("%s and %d more"):format(first, more) or first
  return { report = args.report, report_limit = args.report_limit, title = title }
end

---Tells the user where the page is, if one was written.
---@param args table
function report_options.announce(args)
  if args.report then
    console.print("\nThe report is in ", text.printable(args.report), ".\n")
  end
end

return report_options
