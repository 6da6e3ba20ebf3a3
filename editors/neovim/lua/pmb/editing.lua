--- Editing a memory's text in a buffer.
local server = require("pmb.server")
local ui = require("pmb.ui")

local M = {}

local SAVE_MS = 5000

--- `seen` has the memory as the buffer last had it, and the `newer` revision that a refusal has shown.
local function save(buffer, seen, uri)
  local id, revision = seen.id, vim.v.cmdbang == 1 and seen.newer or seen.revision
  local text = table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), "\n")
  local tick, answered = vim.b[buffer].changedtick, false
  server.call("pmb.edit", { id = id, uri = uri, text = text, revision = revision }, function(saved)
    answered, seen.revision, seen.content, seen.newer = true, saved.revision, saved.content, nil
    if vim.api.nvim_buf_is_loaded(buffer) and vim.b[buffer].changedtick == tick then
      vim.bo[buffer].modified = false
    end
    require("pmb.actions").changed("pmb.edit", { id = id, uri = uri }, "edited", saved)
  end, function(newer)
    answered = true
    if newer then
      seen.newer = newer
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

function M.open(memory, uri)
  local buffer = ui.open_buffer("pmb://" .. memory.id)
  if vim.bo[buffer].buftype == "acwrite" then
    return -- it is being edited already
  end
  vim.b[buffer].pmb_uri = uri
  vim.wo[0][0].winbar = "%#Comment#:w saves, :q closes. A change of meaning starts its evidence afresh."
  local function load()
    local undolevels = vim.bo[buffer].undolevels
    vim.bo[buffer].undolevels = -1 -- or one undo too many would empty it
    vim.api.nvim_buf_set_lines(buffer, 0, -1, true, ui.lines(memory.content))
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
      server.call("pmb.show", { id = memory.id, uri = uri }, function(latest)
        if vim.api.nvim_buf_is_loaded(buffer) and not vim.bo[buffer].modified then
          memory = latest
          load()
        end
      end)
    end,
  })
  vim.api.nvim_create_autocmd("BufWriteCmd", {
    buffer = buffer,
    callback = function()
      save(buffer, memory, uri)
    end,
  })
end

return M
