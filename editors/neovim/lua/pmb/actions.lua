--- Runs the server's actions. The server decides what applies, says what was done, and gives the undo.
local pages = require("pmb.pages")
local server = require("pmb.server")
local ui = require("pmb.ui")

local M = {}

---@class pmb.Action
---@field command string
---@field argument? table
---@field label? string
---@field asks? string The field of the argument that the user types
---@field confirm? string A sentence that the user must agree to first

---@type { done: string, undo: pmb.Action?, uri: string? }[] oldest first
local changes = {}

local function announce(message)
  ui.say(ui.plain(message))
  vim.api.nvim_exec_autocmds("User", { pattern = "PmbChanged", modeline = false })
end

local function is_agreed(action)
  local question = action.confirm and table.concat(vim.tbl_map(ui.plain, ui.lines(action.confirm)), "\n")
  return not question or vim.fn.confirm(question, "&Yes\n&No", 2) == 1
end

--- Send a command that changes something, and keep its undo.
function M.change(command, argument, on_done, on_error)
  server.call(command, argument, function(answer)
    if on_done then
      on_done(answer)
    end
    table.insert(changes, { done = answer.done, undo = answer.undo, uri = argument.uri })
    announce(answer.done .. (answer.undo and " :Pmb undo takes that back" or ""))
  end, on_error)
end

function M.undo()
  local last = table.remove(changes)
  if not last then
    ui.say("nothing to undo. :Pmb restore lists all that is forgotten")
  elseif not last.undo then
    ui.say("this has no undo: " .. ui.plain(last.done), vim.log.levels.WARN)
  elseif is_agreed(last.undo) then
    server.call(
      last.undo.command,
      vim.tbl_extend("keep", last.undo.argument, { uri = last.uri }),
      function(answer)
        announce(answer.done)
      end
    )
  else
    table.insert(changes, last)
  end
end

local function send_typed(command, argument, typed, on_done)
  M.change(command, argument, on_done, function()
    vim.fn.histadd("input", typed) -- so that it need not be typed again
  end)
end

--- A line of this buffer, as commands take it. Outside a project's file, just the repository.
function M.place(line)
  if server.root_of(0) then
    return { uri = vim.uri_from_bufnr(0), line = (line or vim.fn.line(".")) - 1 }
  end
  return { uri = server.here() }
end

---@param on_done? fun(lesson: table)
function M.remember(argument, on_done)
  if argument.line and not argument.source then
    -- The file may change while the user types, and the line is of the text that they saw.
    local lines = vim.api.nvim_buf_get_lines(vim.uri_to_bufnr(argument.uri), 0, -1, true)
    argument = vim.tbl_extend("force", argument, { source = table.concat(lines, "\n") .. "\n" })
  end
  if argument.text then
    return send_typed("pmb.remember", argument, argument.text, on_done)
  end
  vim.ui.input({ prompt = "Lesson: " }, function(text)
    if text and vim.trim(text) ~= "" then
      M.remember(vim.tbl_extend("force", argument, { text = text }), on_done)
    end
  end)
end

--- Ask for a field of one line. An anchor starts as the cursor's line, so that Enter puts it there.
local function ask(action, argument, memory)
  local prompt, current, cursor = action.label or action.asks, nil, nil
  local root = server.root_of(0)
  if action.asks == "anchor" then
    current = memory.anchor
    cursor = root and ("%s:%d"):format(vim.fs.relpath(root, vim.api.nvim_buf_get_name(0)), vim.fn.line("."))
  end
  vim.ui.input({ prompt = prompt .. ": ", default = cursor or current }, function(typed)
    if typed and typed ~= (current or "") then
      local value = typed == cursor and vim.fs.joinpath(root, cursor) or typed
      send_typed(action.command, vim.tbl_extend("force", argument, { [action.asks] = value }), typed)
    end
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

local DISPLAYS = {
  ["pmb.locate"] = M.jump,
  ["pmb.history"] = pages.history,
  ["pmb.origin"] = pages.origin,
  ["pmb.why"] = pages.why,
}

---@param action pmb.Action
---@param memory? table the one that it was offered for, which an action that asks needs
function M.run(action, memory, uri)
  local argument = vim.tbl_extend("keep", action.argument, { uri = uri })
  if not is_agreed(action) then
    return
  elseif DISPLAYS[action.command] then
    DISPLAYS[action.command](argument)
  elseif require("pmb.editing").FIELDS[action.asks] then
    require("pmb.editing").open(action, argument, memory)
  elseif action.asks == "rule" then
    require("pmb.rules").ask(action, argument)
  elseif action.asks then
    ask(action, argument, memory)
  else
    M.change(action.command, argument)
  end
end

local function is_same(action, wanted)
  if action.argument.rulesFile then
    return wanted.asks == "text" -- such a lesson is edited on its line
  end
  local has_its_fields = vim.iter(wanted.argument or {}):all(function(name, value)
    return action.argument[name] == value
  end)
  return action.command == wanted.command and action.asks == wanted.asks and has_its_fields
end

--- What a subcommand or a key does to the memory that `seen` names by `id`, `uri` and perhaps `revision`.
--- A command that is not among the memory's actions is sent all the same, so that the server says why.
---@param wanted pmb.Action
function M.named(wanted)
  return function(seen)
    server.call("pmb.show", { id = seen.id, uri = seen.uri }, function(memory)
      local action = vim.iter(memory.actions):find(function(each)
        return is_same(each, wanted)
      end) or wanted
      -- A prompt shows the memory as it is now. Without one, the user acts on what they saw.
      local revision = not action.asks and seen.revision or memory.revision
      local about = vim.tbl_extend("force", seen, { revision = revision })
      M.run(vim.tbl_deep_extend("force", action, { argument = about }), memory, seen.uri)
    end)
  end
end

M.edit = M.named({ command = "pmb.edit", asks = "text" })
M.forget = M.named({ command = "pmb.forget" })
M.restore = M.named({ command = "pmb.restore" })

local function names_only_a_memory(argument)
  return vim.iter(argument):all(function(name)
    return name == "id" or name == "revision" or name == "uri"
  end)
end

--- A lens's or a code action's command. Neovim itself would ask for no text, and drop the answer.
---@param command lsp.Command
function M.execute(command)
  local name, argument = command.command, command.arguments[1]
  if name == "pmb.open" then
    require("pmb.menus").open(argument)
  elseif name == "pmb.import" then
    server.call(name, argument, function() end) -- the server asks, and shows the result
  elseif name == "pmb.remember" then
    M.remember(argument)
  elseif name == "pmb.edit" and names_only_a_memory(argument) then
    M.edit(argument)
  else
    local action = { command = name, argument = vim.deepcopy(argument), confirm = argument.confirm }
    action.asks, action.argument.asks = argument.asks, nil
    action.argument.confirm = nil -- or the server would ask again
    M.run(action, nil, argument.uri)
  end
end

return M
