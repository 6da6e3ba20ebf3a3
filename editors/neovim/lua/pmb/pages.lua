--- Pages to read: a whole memory, its origin and history, the report, and what agents were told.
local server = require("pmb.server")
local ui = require("pmb.ui")

local M = {}

local TOLD_KEYS = "On a lesson: <CR> menu, e edit, d forget, u restore, gd its code. r refreshes, q closes."

local function show(name, rows, uri)
  local buffer = ui.page(name, rows)
  vim.b[buffer].pmb_uri = uri
  return buffer
end

function M.show(argument)
  server.call("pmb.show", argument, function(memory)
    local corrected = memory.corrected_by and ", corrected by " .. memory.corrected_by or ""
    local traits = { memory.kind, "from " .. memory.author .. corrected, memory.anchor }
    local rows = ui.append({}, table.concat(traits, " · "), "", "Title")
    ui.append(rows, memory.content .. "\n")
    for _, subfact in ipairs(memory.subfacts) do
      if subfact.state == memory.state then
        ui.append(rows, (subfact.pinned and "Subfact (pinned): " or "Subfact: ") .. subfact.content)
      end
    end
    if memory.stale then
      ui.append(rows, "Stale: " .. memory.stale, "", "WarningMsg")
    end
    show("memory", ui.append(rows, table.concat(memory.evidence, "\n"), "", "Comment"), argument.uri)
  end)
end

function M.origin(argument)
  server.call("pmb.origin", argument, function(origin)
    if not origin then
      return ui.say("no conversation is on record for it")
    end
    local rows = ui.append({}, ("%s, conversation %s"):format(origin.agent, origin.conversation), "", "Title")
    show("origin", ui.append(rows, origin.text), argument.uri)
  end)
end

function M.history(argument)
  server.call("pmb.history", argument, function(revisions)
    local rows = {}
    for _, revision in ipairs(revisions) do
      local when = os.date("%Y-%m-%d %H:%M", math.floor(revision.revised_at))
      local title = table.concat({ when, revision.action, revision.revised_by, revision.reason }, " · ")
      ui.append(ui.append(rows, title, "", "Title"), revision.content, "  ")
    end
    show("history", rows, argument.uri)
  end)
end

function M.impact(uri)
  server.call("pmb.report", { uri = uri }, function(report)
    show("impact", ui.append({}, report.text), uri)
  end)
end

--- A lesson's rows have its id as their third item.
local function told_rows(turns)
  local rows = { { TOLD_KEYS, "Comment" } }
  for _, turn in ipairs(turns) do
    local when = os.date("%a %H:%M", math.floor(turn.at))
    local title = { when, (turn.agent:gsub("^agent:", "")), turn.channel }
    ui.append(rows, "\n" .. table.concat(title, " · "), "", "Title")
    for _, lesson in ipairs(turn.lessons) do
      local is_live = lesson.state == "live"
      local remarks = { lesson.standing }
      table.insert(remarks, "why: " .. lesson.why)
      table.insert(remarks, lesson.follow and (lesson.follow:gsub("_", " ")) or nil)
      table.insert(remarks, not is_live and lesson.state or nil)
      vim.list_extend(rows, {
        {
          "💡 " .. ui.headline(lesson.content, 200),
          is_live and "Identifier" or "Comment",
          lesson.id,
        },
        { "   " .. ui.headline(table.concat(remarks, " · "), 300), "Comment", lesson.id },
      })
    end
    ui.append(rows, "   The exact text:", "", "Comment")
    ui.append(rows, turn.text, "     ")
  end
  return rows
end

function M.told(uri)
  server.call("pmb.told", { uri = uri }, function(turns)
    if #turns == 0 then
      return ui.say("no agent has been told anything here yet")
    end
    local rows = told_rows(turns)
    local buffer = show("told", rows, uri)
    local function refresh()
      server.call("pmb.told", { uri = uri }, function(latest)
        if vim.api.nvim_buf_is_loaded(buffer) then
          rows = told_rows(latest)
          ui.fill(buffer, rows)
        end
      end)
    end
    local actions = require("pmb.actions")
    for key, action in pairs({
      ["<CR>"] = require("pmb.menus").open,
      e = actions.edit,
      d = actions.forget,
      u = actions.restore,
      gd = actions.jump,
    }) do
      vim.keymap.set("n", key, function()
        local id = rows[vim.fn.line(".")][3]
        if not id then
          return ui.say("move to a 💡 line first")
        end
        action({ id = id, uri = uri })
      end, { buffer = buffer, nowait = true })
    end
    vim.keymap.set("n", "r", refresh, { buffer = buffer, nowait = true })
    vim.api.nvim_create_autocmd("User", {
      pattern = "PmbChanged",
      group = vim.api.nvim_create_augroup("pmb.told", {}),
      callback = function()
        if not vim.api.nvim_buf_is_loaded(buffer) then
          return true
        end
        refresh()
      end,
    })
  end)
end

return M
