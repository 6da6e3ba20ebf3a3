--- What a user can do to a memory. Each action takes the argument of its `pmb.*` command.
local server = require("pmb.server")
local ui = require("pmb.ui")

local M = {}

-- The command that takes each back. The others make no revision, or none worth undoing.
local UNDONE_BY = {
  ["pmb.forget"] = "pmb.restore",
  ["pmb.edit"] = "pmb.undo",
  ["pmb.reanchor"] = "pmb.undo",
  ["pmb.move"] = "pmb.undo",
  ["pmb.accept"] = "pmb.undo",
  ["pmb.merge"] = "pmb.undo",
}

---@type { command: string, id: string, uri: string?, revision: integer? }[]
local undoable = {}

--- Tell of a change that the server has made, and let open pages catch up.
function M.changed(command, argument, done, answer)
  answer = answer or {}
  -- The server goes back one revision only, so a memory's earlier changes are now out of reach.
  undoable = vim.tbl_filter(function(change)
    return change.id ~= argument.id
  end, undoable)
  if UNDONE_BY[command] then
    table.insert(
      undoable,
      { command = UNDONE_BY[command], id = argument.id, uri = argument.uri, revision = answer.revision }
    )
  end
  if command == "pmb.trial" and answer.reason then
    done = ("trial %s, as %s"):format(answer.state, answer.reason)
  end
  local also = answer.also and (" · " .. answer.also:gsub("%.$", "")) or ""
  ui.say(done .. also .. (UNDONE_BY[command] and ". :Pmb undo takes that back" or ""))
  vim.api.nvim_exec_autocmds("User", { pattern = "PmbChanged", modeline = false })
end

function M.change(command, argument, done)
  server.call(command, argument, function(answer)
    M.changed(command, argument, done, answer)
  end)
end

local function simple(command, done, extra)
  return function(argument)
    M.change(command, vim.tbl_extend("force", argument, extra or {}), done)
  end
end

M.forget = simple("pmb.forget", "forgotten")
M.restore = simple("pmb.restore", "restored")
M.revert = simple("pmb.undo", "its last change is undone")
M.confirm = simple("pmb.confirm", "confirmed")
M.pin = simple("pmb.pin", "pinned")
M.unpin = simple("pmb.pin", "unpinned", { pinned = false })
M.followed = simple("pmb.markFollowed", "marked as followed")
M.ignored = simple("pmb.markIgnored", "marked as ignored")
M.to_user = simple("pmb.move", "it now applies to all your projects", { scope = "user" })
M.to_project = simple("pmb.move", "it now applies to this project only", { scope = "project" })
M.share = simple("pmb.share", "shared with the team", { shared = true })
M.unshare = simple("pmb.share", "no longer shared", { shared = false })
M.start_trial = simple("pmb.trial", "trial started: some conversations will go without", { on = true })
M.stop_trial = simple("pmb.trial", "trial stopped", { on = false })

function M.undo()
  local last = table.remove(undoable)
  if not last then
    return ui.say("nothing to undo. :Pmb restore lists all that is forgotten")
  end
  M.change(last.command, { id = last.id, uri = last.uri, revision = last.revision }, "undone")
end

function M.remember(argument)
  if argument.line and not argument.source then
    -- The file may change while the user types, and the line is of the text that they saw.
    local lines = vim.api.nvim_buf_get_lines(vim.uri_to_bufnr(argument.uri), 0, -1, true)
    argument = vim.tbl_extend("force", argument, { source = table.concat(lines, "\n") .. "\n" })
  end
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
        local change = vim.tbl_extend("force", argument, { rule = rule, revision = memory.revision })
        server.call("pmb.edit", change, function(answer)
          M.changed("pmb.edit", change, rule == "" and "rule removed" or "rule saved", answer)
        end, function()
          vim.fn.histadd("input", rule) -- so that it need not be typed again
        end)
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
