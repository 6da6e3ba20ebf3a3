--- What a user can do to a memory. Each action takes the argument of its `pmb.*` command.
local server = require("pmb.server")
local ui = require("pmb.ui")

local M = {}

local forgotten = {}

--- Run a command that changes something, say so, and let open pages catch up.
function M.change(command, argument, done, on_changed)
  server.call(command, argument, function()
    ui.say(done)
    vim.api.nvim_exec_autocmds("User", { pattern = "PmbChanged", modeline = false })
    if on_changed then
      on_changed()
    end
  end)
end

local function simple(command, done, extra)
  return function(argument)
    M.change(command, vim.tbl_extend("force", argument, extra or {}), done)
  end
end

M.restore = simple("pmb.restore", "restored")
M.confirm = simple("pmb.confirm", "confirmed")
M.pin = simple("pmb.pin", "pinned")
M.unpin = simple("pmb.pin", "unpinned", { pinned = false })
M.followed = simple("pmb.markFollowed", "marked as followed")
M.ignored = simple("pmb.markIgnored", "marked as ignored")
M.start_trial = simple("pmb.trial", "trial started: some conversations will go without", { on = true })
M.stop_trial = simple("pmb.trial", "trial stopped", { on = false })

function M.forget(argument)
  M.change("pmb.forget", argument, "forgotten. :Pmb undo brings it back", function()
    table.insert(forgotten, argument)
  end)
end

function M.undo()
  if #forgotten == 0 then
    return ui.say("nothing to undo. :Pmb restore lists all that is forgotten")
  end
  M.change("pmb.restore", forgotten[#forgotten], "restored", function()
    table.remove(forgotten)
  end)
end

function M.remember(argument)
  if not argument.text then
    return vim.ui.input({ prompt = "Lesson: " }, function(text)
      if text and vim.trim(text) ~= "" then
        M.remember(vim.tbl_extend("force", argument, { text = text }))
      end
    end)
  end
  server.call("pmb.remember", argument, function(memory)
    local everywhere = memory.scope == "user" and "for all your projects" or "for the whole project"
    ui.say("remembered " .. (memory.anchor and "at " .. ui.headline(memory.anchor) or everywhere))
  end, function()
    vim.fn.histadd("input", argument.text) -- so that it need not be typed again
  end)
end

function M.edit(argument)
  server.call("pmb.show", argument, function(memory)
    require("pmb.editing").open(memory, argument.uri)
  end)
end

--- A line of this buffer, as commands take it. Outside a project's file, just the repository.
function M.place(line)
  if server.root_of(0) then
    return { uri = vim.uri_from_bufnr(0), line = (line or vim.fn.line(".")) - 1 }
  end
  return { uri = server.here() }
end

function M.reanchor(argument)
  simple("pmb.reanchor", "re-anchored here", M.place())(argument)
end

function M.rule(argument)
  server.call("pmb.show", argument, function(memory)
    local pattern = vim.tbl_get(memory.details, "rule", "pattern")
    local prompt = "Pattern that must not appear, such as float($X): "
    vim.ui.input({ prompt = prompt, default = pattern }, function(rule)
      if rule and rule ~= (pattern or "") then
        simple("pmb.edit", rule == "" and "rule removed" or "rule saved", { rule = rule })(argument)
      end
    end)
  end)
end

function M.jump(argument)
  server.call("pmb.locate", argument, function(place)
    if not place then
      return ui.say("it has no line: it is about the whole project, or its code is gone")
    end
    if vim.bo.filetype == "pmb" then
      vim.cmd.wincmd("p")
    end
    local start = { line = place.line, character = 0 }
    vim.lsp.util.show_document({ uri = place.uri, range = { start = start, ["end"] = start } }, "utf-8")
  end)
end

return M
