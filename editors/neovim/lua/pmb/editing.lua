--- Editing a memory's text, or one of a lesson's lists of triggers, in a buffer.
local server = require("pmb.server")
local ui = require("pmb.ui")

local M = {}

local SAVE_MS = 5000
local namespace = vim.api.nvim_create_namespace("pmb.editing")

--- The fields that are edited here, each with its hint. All but the text are lists.
M.FIELDS = {
  text = "A change of meaning starts its evidence afresh.",
  commands = "On each line, the start of a command, such as git commit.",
  when = "On each line, a task or a symptom in which it matters.",
}

local function lines_of(memory, field)
  return field == "text" and ui.lines(memory.content) or memory[field]
end

--- The lines that are not blank, and the number of each from 0.
local function entries_in(lines)
  local entries, numbers = {}, {}
  for index, line in ipairs(lines) do
    if vim.trim(line) ~= "" then
      table.insert(entries, line)
      table.insert(numbers, index - 1)
    end
  end
  return entries, numbers
end

--- Write a refusal below the entry that it names, as in `commands[1]`, or else below the last.
local function show_refusal(buffer, message, numbers)
  local index = tonumber(message:match("^%a+%[(%d+)%]"))
  local rows = vim.tbl_map(function(part)
    return { { part, "ErrorMsg" } }
  end, vim.fn.split(ui.plain(message), ([[.\{1,%d}\(\s\|$\)\zs]]):format(math.max(20, vim.o.columns - 2))))
  local line = numbers[index and index + 1 or #numbers] or 0
  vim.api.nvim_buf_set_extmark(buffer, namespace, line, 0, { virt_lines = rows, strict = false })
end

--- `edit` has the `command`, its `argument`, the `field`, its `lines` as last saved, and any `newer` revision
--- that was shown.
local function save(buffer, edit)
  local lines = vim.api.nvim_buf_get_lines(buffer, 0, -1, true)
  local entries, numbers = entries_in(lines)
  local argument = vim.tbl_extend("force", edit.argument, {
    [edit.field] = edit.field == "text" and table.concat(lines, "\n") or entries,
    revision = vim.v.cmdbang == 1 and edit.newer or nil,
  })
  local tick, answered = vim.b[buffer].changedtick, false
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  require("pmb.actions").change(edit.command, argument, function(saved)
    answered, edit.argument.revision, edit.newer = true, saved.revision, nil
    edit.lines = lines_of(saved, edit.field)
    if vim.api.nvim_buf_is_loaded(buffer) and vim.b[buffer].changedtick == tick then
      vim.bo[buffer].modified = false
    end
  end, function(newer, message)
    answered = true
    if newer then
      edit.newer = newer
      ui.say("not saved: :w! replaces that change with yours, and :e! loads it", vim.log.levels.WARN)
    elseif vim.api.nvim_buf_is_loaded(buffer) then
      show_refusal(buffer, message, numbers)
    end
  end)
  -- Like any write, this one waits, so that :wq cannot close a text that was refused.
  local in_time = vim.wait(SAVE_MS, function()
    return answered
  end, 5)
  if not in_time then
    ui.say("not saved yet: the server has not answered", vim.log.levels.WARN)
  end
end

function M.open(action, argument, memory)
  local field = action.asks
  local edit =
    { command = action.command, argument = argument, field = field, lines = lines_of(memory, field) }
  local buffer = ui.open_buffer("pmb://" .. memory.id .. "/" .. field)
  if vim.bo[buffer].buftype == "acwrite" then
    return -- it is being edited already
  end
  vim.b[buffer].pmb_uri = argument.uri
  vim.wo[0][0].winbar = "%#Comment#:w saves, :q closes. %<" .. M.FIELDS[field]
  local function load()
    local undolevels = vim.bo[buffer].undolevels
    vim.bo[buffer].undolevels = -1 -- or one undo too many would empty it
    vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
    vim.api.nvim_buf_set_lines(buffer, 0, -1, true, edit.lines)
    vim.bo[buffer].undolevels = undolevels
    vim.bo[buffer].modified = false
  end
  vim.bo[buffer].buftype = "acwrite"
  load()
  ui.fit(5)
  vim.api.nvim_create_autocmd("BufReadCmd", {
    buffer = buffer,
    callback = function()
      load()
      server.call("pmb.show", argument, function(latest)
        if vim.api.nvim_buf_is_loaded(buffer) and not vim.bo[buffer].modified then
          edit.lines, argument.revision = lines_of(latest, field), latest.revision
          load()
        end
      end)
    end,
  })
  vim.api.nvim_create_autocmd("BufWriteCmd", {
    buffer = buffer,
    callback = function()
      if vim.bo[buffer].modified then -- or :w and then :wq would count as two changes
        save(buffer, edit)
      end
    end,
  })
end

return M
