--- Editing a memory's text in a buffer.
local server = require("pmb.server")
local ui = require("pmb.ui")

local M = {}

local SAVE_MS = 5000

--- `edit` has the `command`, its `argument`, the text as last saved, and any `newer` revision that was shown.
local function save(buffer, edit)
  local argument = vim.tbl_extend("force", edit.argument, {
    text = table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), "\n"),
    revision = vim.v.cmdbang == 1 and edit.newer or nil,
  })
  local tick, answered = vim.b[buffer].changedtick, false
  require("pmb.actions").change(edit.command, argument, function(saved)
    answered, edit.argument.revision, edit.content, edit.newer = true, saved.revision, saved.content, nil
    if vim.api.nvim_buf_is_loaded(buffer) and vim.b[buffer].changedtick == tick then
      vim.bo[buffer].modified = false
    end
  end, function(newer)
    answered = true
    if newer then
      edit.newer = newer
      ui.say("not saved: :w! replaces that change with yours, and :e! loads it", vim.log.levels.WARN)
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

function M.open(command, argument, memory)
  local edit = { command = command, argument = argument, content = memory.content }
  local buffer = ui.open_buffer("pmb://" .. memory.id)
  if vim.bo[buffer].buftype == "acwrite" then
    return -- it is being edited already
  end
  vim.b[buffer].pmb_uri = argument.uri
  vim.wo[0][0].winbar = "%#Comment#:w saves, :q closes. A change of meaning starts its evidence afresh."
  local function load()
    local undolevels = vim.bo[buffer].undolevels
    vim.bo[buffer].undolevels = -1 -- or one undo too many would empty it
    vim.api.nvim_buf_set_lines(buffer, 0, -1, true, ui.lines(edit.content))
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
          edit.content, argument.revision = latest.content, latest.revision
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
