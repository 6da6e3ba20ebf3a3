--- Draws this server's lenses above their lines. Neovim's own display would turn on every other
--- server's too in 0.12, and in 0.11 it runs off the end of the line before the verdict.
local M = {}

local namespace = vim.api.nvim_create_namespace("pmb.lenses")
local TYPING_PAUSE_MS = 150

-- Not LspCodeLens, which the default colours make too faint to read.
vim.api.nvim_set_hl(0, "PmbLens", { link = "Comment", default = true })

---@type table<integer, table<integer, lsp.CodeLens[]>> by buffer and row
local known = {}

local function draw(buffer)
  for row, lenses in pairs(known[buffer]) do
    local indent = (" "):rep(vim.api.nvim_buf_call(buffer, function()
      return vim.fn.indent(row + 1)
    end))
    local lines = vim.tbl_map(function(lens)
      return { { indent .. lens.command.title, "PmbLens" } }
    end, lenses)
    vim.api.nvim_buf_set_extmark(buffer, namespace, row, 0, { virt_lines = lines, virt_lines_above = true })
  end
  -- Lines above the first stay out of sight until the window is scrolled onto them.
  for _, window in ipairs(known[buffer][0] and vim.fn.win_findbuf(buffer) or {}) do
    vim.api.nvim_win_call(window, function()
      if vim.fn.line("w0") == 1 then
        vim.fn.winrestview({ topfill = #known[buffer][0] })
      end
    end)
  end
end

local function refresh(client, buffer, memory_changed)
  local tick = vim.b[buffer].changedtick
  local params = { textDocument = vim.lsp.util.make_text_document_params(buffer) }
  client:request("textDocument/codeLens", params, function(err, lenses)
    if err or not vim.api.nvim_buf_is_loaded(buffer) or vim.b[buffer].changedtick ~= tick then
      return -- the edit that outdated this answer asks again
    end
    known[buffer] = {}
    for _, lens in ipairs(lenses or {}) do
      local row = lens.range.start.line
      known[buffer][row] = vim.list_extend(known[buffer][row] or {}, { lens })
    end
    vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
    vim.cmd.redrawstatus({ bang = true })
    local builtin = vim.lsp.codelens
    if not builtin.enable then
      builtin.save(lenses, buffer, client.id) -- for vim.lsp.codelens.run()
      draw(buffer)
    elseif not builtin.is_enabled({ bufnr = buffer }) then
      draw(buffer)
    elseif memory_changed then
      builtin.enable(false, { bufnr = buffer })
      builtin.enable(true, { bufnr = buffer })
    end
  end, buffer)
end

--- In 0.11, a user's own vim.lsp.codelens.refresh() would show our lenses again.
local function hide_second_copy(client, buffer)
  vim.api.nvim_create_autocmd("LspRequest", {
    buffer = buffer,
    callback = function(event)
      if event.data.client_id == client.id and event.data.request.method == "textDocument/codeLens" then
        vim.schedule(function()
          vim.lsp.codelens.display({}, buffer, client.id)
        end)
      end
      return client:is_stopped()
    end,
  })
end

function M.refresh_all(client_id)
  local client = vim.lsp.get_client_by_id(client_id)
  for buffer in pairs(client and client.attached_buffers or {}) do
    refresh(client, buffer, true)
  end
end

function M.attach(client, buffer)
  local edits = 0
  local function is_attached()
    return vim.api.nvim_buf_is_loaded(buffer) and vim.lsp.buf_is_attached(buffer, client.id)
  end
  local function on_edit()
    edits = edits + 1
    local edit = edits
    vim.defer_fn(function()
      if edit == edits and is_attached() then
        refresh(client, buffer)
      end
    end, TYPING_PAUSE_MS)
    return client:is_stopped()
  end
  vim.api.nvim_buf_attach(buffer, false, { on_lines = on_edit, on_reload = on_edit })
  if not vim.lsp.codelens.enable then
    hide_second_copy(client, buffer)
  end
  vim.api.nvim_create_autocmd("BufWritePost", { buffer = buffer, callback = on_edit }) -- for :saveas
  vim.api.nvim_create_autocmd("LspDetach", {
    buffer = buffer,
    callback = function(event)
      if event.data.client_id == client.id then
        known[buffer] = nil
        vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
        return true
      end
    end,
  })
  refresh(client, buffer)
end

--- How many memories the buffer's lenses stand for.
function M.count(buffer)
  local count = 0
  for _, lenses in pairs(known[buffer] or {}) do
    for _, lens in ipairs(lenses) do
      local about = lens.command.arguments[1]
      count = count + #(about.ids or { about.id })
    end
  end
  return count
end

return M
