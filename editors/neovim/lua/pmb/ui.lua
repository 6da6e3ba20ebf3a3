--- Messages, pickers and scratch windows. A memory's text passes through all of them as plain text.
local M = {}

local namespace = vim.api.nvim_create_namespace("pmb.ui")
local warned = {}

---@type string? what keeps the server from answering, for the status line
M.state = nil

function M.set_state(state)
  M.state = state
  vim.cmd.redrawstatus({ bang = true })
end

function M.say(message, level)
  vim.notify("pmb: " .. message, level or vim.log.levels.INFO)
end

function M.warn_once(message)
  if not warned[message] then
    warned[message] = true
    vim.schedule(function()
      M.say(message, vim.log.levels.WARN)
    end)
  end
end

--- A text on one line, and free of control characters.
function M.plain(text)
  return vim.trim((text:gsub("[%z\1-\32\127]+", " ")))
end

function M.headline(text, length)
  local line = M.plain(text)
  length = length or 70
  return vim.fn.strchars(line) > length and vim.fn.strcharpart(line, 0, length - 1) .. "…" or line
end

function M.lines(text)
  return vim.split(text, "\r?\n")
end

function M.pick(prompt, items, label, on_pick)
  vim.ui.select(items, { prompt = prompt, format_item = label, kind = "pmb" }, function(item)
    if item then
      on_pick(item)
    end
  end)
end

--- Show the buffer of this name in a split, making it if there is none.
---@return integer buffer
function M.open_buffer(name)
  local buffer = vim.iter(vim.api.nvim_list_bufs()):find(function(each)
    return vim.api.nvim_buf_get_name(each) == name
  end)
  if not buffer then
    buffer = vim.api.nvim_create_buf(false, true)
    vim.api.nvim_buf_set_name(buffer, name)
    vim.bo[buffer].bufhidden = "wipe"
    vim.bo[buffer].modeline = false
  end
  if vim.fn.win_gotoid(vim.fn.bufwinid(buffer)) == 0 then
    vim.api.nvim_open_win(buffer, true, { split = "below", win = -1 })
    vim.cmd("setlocal wrap linebreak breakindent nonumber norelativenumber nofoldenable conceallevel=0")
    vim.wo[0][0].signcolumn = "no"
    vim.bo[buffer].filetype = "pmb"
  end
  return buffer
end

--- Make the current window as high as its text, up to half the screen.
function M.fit(spare_lines)
  local height = vim.api.nvim_win_text_height(0, {}).all + spare_lines
  vim.api.nvim_win_set_height(0, math.min(height, math.floor(vim.o.lines / 2)))
end

---@param rows { [1]: string, [2]: string? }[] each line, with its highlight group
function M.fill(buffer, rows)
  local lines = vim.tbl_map(function(row)
    return row[1]
  end, rows)
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, lines)
  vim.bo[buffer].modifiable = false
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  for index, row in ipairs(rows) do
    vim.api.nvim_buf_set_extmark(buffer, namespace, index - 1, 0, { end_col = #row[1], hl_group = row[2] })
  end
end

--- Close these folds in the buffer's window, except one that the cursor is in.
---@param folds { first: integer, last: integer, title: string }[]
function M.fold(buffer, folds)
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    vim.api.nvim_win_call(window, function()
      local titles = vim.empty_dict()
      vim.cmd("setlocal foldenable foldmethod=manual foldtext=b:pmb_folds[v:foldstart] | normal! zE")
      for _, fold in ipairs(folds) do
        titles[tostring(fold.first)] = fold.title
        vim.cmd.fold({ range = { fold.first, fold.last } })
      end
      vim.b.pmb_folds = titles
      vim.cmd("normal! zv")
    end)
  end
end

--- A read-only page, which q closes.
---@return integer buffer
function M.page(name, rows)
  local buffer = M.open_buffer("pmb://" .. name)
  M.fill(buffer, rows)
  M.fit(1)
  vim.keymap.set("n", "q", "<Cmd>bwipeout<CR>", { buffer = buffer, nowait = true, desc = "Close" })
  return buffer
end

--- Add a text to a page's rows.
function M.append(rows, text, margin, highlight)
  for _, line in ipairs(M.lines(text)) do
    table.insert(rows, { (margin or "") .. line, highlight })
  end
  return rows
end

return M
