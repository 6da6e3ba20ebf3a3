--- The :Pmb command. A subcommand takes the rest of the line, the first line of the range, and the bang.
local actions = require("pmb.actions")
local config = require("pmb.config")
local menus = require("pmb.menus")
local pages = require("pmb.pages")
local server = require("pmb.server")
local ui = require("pmb.ui")

local M = {}

local NOTHING_YET = "nothing is remembered here yet. :Pmb remember adds a lesson"

local function from_list(command, argument, prompt, if_empty, action, select_several)
  return function()
    local uri = server.here()
    server.call(command, argument, function(memories)
      if #memories == 0 then
        return ui.say(if_empty)
      end
      menus.pick(prompt, memories, uri, action, select_several)
    end)
  end
end

---@class pmb.List
---@field name string Of its buffer
---@field prompt string
---@field command string
---@field argument table
---@field if_empty string
---@field action fun(argument: table, memory: table) What choosing one memory does

--- A picker of one memory, or with a bang, a buffer to select several in.
---@param list pmb.List
local function selectable(list)
  return function(_, _, bang)
    local uri = server.here()
    local function select_several()
      require("pmb.selection").open(list, uri)
    end
    if bang then
      return select_several()
    end
    from_list(list.command, list.argument, list.prompt, list.if_empty, list.action, select_several)()
  end
end

--- Code actions name a line's memories even where lenses are off, or behind the typing.
local function with_ids_at_cursor(use)
  local client = vim.lsp.get_clients({ name = "pmb", bufnr = 0 })[1]
  if not client then
    return use({})
  end
  local params = vim.lsp.util.make_range_params(0, client.offset_encoding)
  params.context = { diagnostics = {} }
  client:request("textDocument/codeAction", params, function(_, offered)
    local ids = {}
    for _, action in ipairs(offered or {}) do
      local command = action.command -- a quick fix has only an edit
      local about = command and command.command ~= "pmb.reanchor" and command.arguments[1] or {}
      for _, id in ipairs(about.ids or { about.id }) do
        if not vim.list_contains(ids, id) then
          table.insert(ids, id)
        end
      end
    end
    use(ids)
  end, 0)
end

--- Act on the memory on this line. If there is none, the user picks one.
local function on_one(verb, action)
  return function()
    local uri = server.here()
    with_ids_at_cursor(function(ids)
      if #ids > 0 then
        return menus.with_one(ids, uri, action)
      end
      from_list("pmb.list", {}, verb .. " which memory?", NOTHING_YET, action)()
    end)
  end
end

local function on_one_run(verb, command, argument, asks)
  return on_one(verb, actions.named({ command = command, argument = argument, asks = asks }))
end

local function remember(place_of)
  return function(text, line, bang)
    local argument = vim.tbl_extend("force", place_of(line), { text = text ~= "" and text or nil })
    actions.remember(argument, bang and function(lesson)
      menus.triggers({ id = lesson.id, uri = argument.uri })
    end or nil)
  end
end

local subcommands = {
  show = on_one("Show", pages.show),
  edit = on_one("Edit", actions.edit),
  forget = on_one("Forget", actions.forget),
  confirm = on_one_run("Confirm", "pmb.confirm"),
  rule = on_one_run("Set a rule for", "pmb.edit", {}, "rule"),
  enforce = on_one_run("Enforce", "pmb.edit", { enforce = true }),
  unenforce = on_one_run("Stop enforcing", "pmb.edit", { enforce = false }),
  triggers = on_one("Set the triggers of", menus.triggers),
  why = on_one("Explain", pages.why),
  pin = on_one_run("Pin", "pmb.pin", { pinned = true }),
  unpin = on_one_run("Unpin", "pmb.pin", { pinned = false }),
  followed = on_one_run("Mark as followed", "pmb.markFollowed"),
  ignored = on_one_run("Mark as ignored", "pmb.markIgnored"),
  origin = on_one("Trace", pages.origin),
  history = on_one("See the history of", pages.history),
  share = on_one_run("Share", "pmb.share", { shared = true }),
  unshare = on_one_run("Stop sharing", "pmb.share", { shared = false }),
  jump = from_list("pmb.list", {}, "Go to the code of", NOTHING_YET, actions.jump),
  list = selectable({
    name = "list",
    prompt = "Memories",
    command = "pmb.list",
    argument = {},
    if_empty = NOTHING_YET,
    action = menus.open,
  }),
  review = selectable({
    name = "review",
    prompt = "Worth a look",
    command = "pmb.review",
    argument = {},
    if_empty = "nothing needs a look",
    action = menus.review,
  }),
  restore = selectable({
    name = "forgotten",
    prompt = "Restore",
    command = "pmb.list",
    argument = { forgotten = true },
    if_empty = "nothing is forgotten",
    action = actions.restore,
  }),
  undo = actions.undo,
  restart = server.restart,
  remember = remember(actions.place),
  ["remember-project"] = remember(function()
    return { uri = server.here() }
  end),
  ["remember-user"] = remember(function()
    return { scope = "user" }
  end),
}

-- Subcommands that take one of a few words.
local choices = {
  toggle = {},
  trial = {
    start = on_one_run("Try", "pmb.trial", { on = true }),
    stop = on_one_run("Stop trying", "pmb.trial", { on = false }),
    ["start-all"] = function()
      actions.change("pmb.trial", { on = true, uri = server.here() })
    end,
    ["stop-all"] = function()
      actions.change("pmb.trial", { on = false, uri = server.here() })
    end,
  },
}

for name in pairs(config.defaults.display) do
  choices.toggle[name] = function()
    ui.say(name:gsub("_", " ") .. (config.toggle(name) and " on" or " off"))
    local settings = { pmb = { display = config.display() } }
    for _, client in ipairs(server.clients()) do
      client:notify("workspace/didChangeConfiguration", { settings = settings })
      require("pmb.lenses").refresh_all(client.id)
    end
  end
end

local function names(options, lead)
  local matching = vim.tbl_filter(function(name)
    return vim.startswith(name, lead or "")
  end, vim.tbl_keys(options))
  table.sort(matching)
  return matching
end

for name, options in pairs(choices) do
  subcommands[name] = function(word)
    if not options[word] then
      return ui.say(("use :Pmb %s %s"):format(name, table.concat(names(options), "|")), vim.log.levels.ERROR)
    end
    options[word]()
  end
end

function subcommands.recall(query)
  local uri = server.here()
  local function search(words)
    if not words or vim.trim(words) == "" then
      return
    end
    local kind, rest = words:match("^%s*kind:(%S+)%s+(%S.*)$")
    server.call("pmb.recall", { query = rest or words, kind = kind, uri = uri }, function(recalled)
      local matches = vim.tbl_filter(function(result)
        return result.score > 0
      end, recalled.results)
      if #matches == 0 then
        return ui.say("nothing matches")
      end
      menus.pick(recalled.semantic and "Recalled" or "Recalled by words only", matches, uri, menus.open)
    end)
  end
  if query == "" then
    return vim.ui.input({ prompt = "Search memory: " }, search)
  end
  search(query)
end

function subcommands.quickfix()
  require("pmb.quickfix").open(server.here())
end

function subcommands.told()
  pages.told(server.here())
end

function subcommands.impact()
  pages.impact(server.here())
end

function subcommands.install()
  local path, source = require("pmb.executable").find()
  if source ~= "private install" then
    return ui.say(("nothing to install: the server is %s (%s)"):format(path, source))
  end
  require("pmb.install").again(server.restart)
end

function M.run(call)
  local name, rest = vim.trim(call.args):match("^(%S*)%s*(.*)$")
  local subcommand = name == "" and on_one("Open", menus.open) or subcommands[name]
  if not subcommand then
    return ui.say(("%s is no subcommand. See :help :Pmb"):format(name), vim.log.levels.ERROR)
  end
  subcommand(rest, call.line1, call.bang)
end

function M.complete(lead, line)
  local name, rest = line:match("Pmb?!?%s+(%S+)%s+(.*)$")
  return names(not name and subcommands or rest == lead and choices[name] or {}, lead)
end

return M
