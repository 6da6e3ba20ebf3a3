--- A list of memories as a buffer, where a Visual selection or marks choose several.
local actions = require("pmb.actions")
local menus = require("pmb.menus")
local pages = require("pmb.pages")
local server = require("pmb.server")
local ui = require("pmb.ui")

local M = {}

local KEYS = "Select with V, or mark with <Tab>. <CR> opens the menu, r refreshes, q closes."

local namespace = vim.api.nvim_create_namespace("pmb.selection")

--- Each row has its memory as its third item.
local function rows_of(memories)
  local rows = { { #memories == 0 and "The list is empty now. q closes it." or KEYS, "Comment" } }
  for _, memory in ipairs(memories) do
    local title = memory.reasons and ui.plain(memory.content) or menus.label_with_place(memory)
    table.insert(rows, { title, "Identifier", memory })
    for _, row in ipairs(pages.append_reasons({}, memory)) do
      table.insert(rows, { row[1], row[2], memory })
    end
  end
  return rows
end

local function memories_in(rows, first, last)
  local memories = {}
  for line = math.min(first, last), math.max(first, last) do
    if rows[line][3] and rows[line][3] ~= memories[#memories] then
      table.insert(memories, rows[line][3])
    end
  end
  return memories
end

local function offer(memories, uri)
  local rows = vim.tbl_map(function(memory)
    return { actions = memory.actions }
  end, memories)
  server.call("pmb.selection", { rows = rows, uri = uri }, function(menu)
    if #menu.actions == 0 then
      return ui.say(menu.summary)
    end
    ui.pick(menu.summary, menu.actions, function(action)
      return action.label
    end, function(action)
      actions.run(action, nil, uri)
    end)
  end)
end

--- A mark is on the revision that was seen, so it goes when its memory changes.
local function mark_of(memory)
  return memory.id .. " " .. memory.revision
end

---@param list pmb.List
function M.open(list, uri)
  local argument = vim.tbl_extend("force", list.argument, { uri = uri, actions = true })
  server.call(list.command, argument, function(memories)
    if #memories == 0 then
      return ui.say(list.if_empty)
    end
    local rows, marks = rows_of(memories), {}
    local buffer = ui.page(list.name, rows)
    vim.b[buffer].pmb_uri = uri
    vim.wo[0][0].signcolumn = "yes:1"
    vim.api.nvim_win_set_cursor(0, { 2, 0 })

    local function is_marked(memory)
      return marks[mark_of(memory)]
    end

    local function draw_marks()
      vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
      for line, row in ipairs(rows) do
        if row[3] and is_marked(row[3]) then
          local sign = row[3] == rows[line - 1][3] and "│" or "●"
          vim.api.nvim_buf_set_extmark(
            buffer,
            namespace,
            line - 1,
            0,
            { sign_text = sign, sign_hl_group = "Special" }
          )
        end
      end
    end

    local function refresh()
      server.call(list.command, argument, function(latest)
        if vim.api.nvim_buf_is_loaded(buffer) then
          rows = rows_of(latest)
          ui.fill(buffer, rows)
          draw_marks()
        end
      end)
    end

    --- Those in the Visual selection, which it ends, or else the one under the cursor.
    local function take_chosen()
      local chosen = memories_in(rows, vim.fn.line("v"), vim.fn.line("."))
      if vim.fn.mode() ~= "n" then
        vim.cmd("normal! " .. vim.keycode("<Esc>"))
      end
      return chosen
    end

    local function toggle()
      local chosen = take_chosen()
      local is_on = not vim.iter(chosen):all(is_marked)
      for _, memory in ipairs(chosen) do
        marks[mark_of(memory)] = is_on
      end
      draw_marks()
      local line = vim.fn.line(".")
      repeat
        line = line + 1
      until not rows[line] or rows[line][3] ~= rows[line - 1][3]
      vim.api.nvim_win_set_cursor(0, { math.min(line, #rows), 0 })
    end

    local function act()
      local marked = vim.fn.mode() == "n" and vim.tbl_filter(is_marked, memories_in(rows, 1, #rows)) or {}
      local chosen = #marked > 0 and marked or take_chosen()
      if #chosen == 0 then
        ui.say("move to a memory first")
      elseif #chosen == 1 then
        list.action({ id = chosen[1].id, uri = uri, revision = chosen[1].revision }, chosen[1])
      else
        offer(chosen, uri)
      end
    end

    vim.keymap.set({ "n", "x" }, "<Tab>", toggle, { buffer = buffer, desc = "Mark, or unmark" })
    vim.keymap.set({ "n", "x" }, "<CR>", act, { buffer = buffer, desc = "Act on the selection" })
    vim.keymap.set("n", "r", refresh, { buffer = buffer, nowait = true, desc = "Refresh" })
    draw_marks()
    pages.on_change(buffer, function()
      marks = {}
      refresh()
    end)
  end)
end

return M
