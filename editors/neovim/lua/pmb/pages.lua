--- Pages to read: a whole memory, its origin and history, the report, what agents were told, and why.
local server = require("pmb.server")
local ui = require("pmb.ui")

local M = {}

local TOLD_KEYS = [[
On a lesson: <CR> menu, e edit, d forget, u restore, gd its code, gw why.
Why not another lesson? gW picks one. zo opens a fold, r refreshes, q closes.]]
local FEW_LESSONS = 4 -- a start may give twenty, which would bury the turns before it

local function show(name, rows, uri)
  local buffer = ui.page(name, rows)
  vim.b[buffer].pmb_uri = uri
  return buffer
end

local function append_triggers(rows, memory)
  for _, line in ipairs(memory.trigger_lines) do
    ui.append(rows, line[1] .. ": " .. table.concat(line[2], " · "))
  end
  return rows
end

--- Why an entry of the review is there, in full.
function M.append_reasons(rows, entry)
  for _, reason in ipairs(entry.reasons or {}) do
    ui.append(rows, reason, "  ")
  end
  return rows
end

--- Call `refresh` after each change that is made in this Neovim, while the buffer lasts.
function M.on_change(buffer, refresh)
  vim.api.nvim_create_autocmd("User", {
    pattern = "PmbChanged",
    group = vim.api.nvim_create_augroup(vim.api.nvim_buf_get_name(buffer), {}),
    callback = function()
      if not vim.api.nvim_buf_is_loaded(buffer) then
        return true
      end
      refresh()
    end,
  })
end

function M.entry(entry, uri)
  show("entry", M.append_reasons(ui.append({}, entry.content, "", "Title"), entry), uri)
end

function M.show(argument)
  server.call("pmb.show", argument, function(memory)
    local corrected = memory.corrected_by and ", corrected by " .. memory.corrected_by or ""
    local traits = { memory.kind, "from " .. memory.author .. corrected, memory.anchor }
    table.insert(traits, memory.branch and "on " .. memory.branch or nil)
    local rows = ui.append({}, table.concat(traits, " · "), "", "Title")
    ui.append(rows, memory.content .. "\n")
    for _, line in ipairs(memory.rule_lines) do
      ui.append(rows, line)
    end
    append_triggers(rows, memory)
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
      if revision.trigger_news ~= "" then
        ui.append(rows, revision.trigger_news, "  ", "Comment")
      end
    end
    show("history", rows, argument.uri)
  end)
end

local function local_time(at)
  return os.date("%a %H:%M", math.floor(at))
end

function M.why(argument)
  local about = { id = argument.id, uri = argument.uri }
  server.call("pmb.show", about, function(memory)
    server.call("pmb.why", about, function(answer)
      local rows = append_triggers(ui.append({}, memory.content, "", "Title"), memory)
      table.insert(rows, { #answer.turns == 0 and "No agent's turn is on record yet." or "", "Comment" })
      for _, turn in ipairs(answer.turns) do
        local title = {
          turn.told and "✓ Told" or "✗ Not told",
          "turn " .. turn.turn,
          turn.agent,
          local_time(turn.at),
        }
        ui.append(rows, table.concat(title, " · "), "", turn.told and "DiagnosticOk" or "Comment")
        ui.append(rows, turn.why, "  ")
      end
      show("why", rows, argument.uri)
    end)
  end)
end

function M.impact(uri)
  server.call("pmb.report", { uri = uri }, function(report)
    show("impact", ui.append({}, report.text), uri)
  end)
end

--- The rows, and the folds of long turns. A lesson's rows have its id as their third item.
local function told_rows(turns)
  local rows, folds = ui.append({}, TOLD_KEYS, "", "Comment"), {}
  for _, turn in ipairs(turns) do
    local title = { local_time(turn.at), turn.recipient, turn.occasion }
    ui.append(rows, "\n" .. table.concat(title, " · "), "", "Title")
    local is_long = #turn.lessons > FEW_LESSONS
    for index, lesson in ipairs(turn.lessons) do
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
      if is_long and index == FEW_LESSONS then
        local rest = ("   %d more memories, and the exact text"):format(#turn.lessons - index + 1)
        table.insert(folds, { first = #rows - 1, title = rest })
      end
    end
    ui.append(rows, "   The exact text:", "", "Comment")
    ui.append(rows, turn.text, "     ")
    if is_long then
      folds[#folds].last = #rows
    end
  end
  return rows, folds
end

function M.told(uri)
  server.call("pmb.told", { uri = uri }, function(turns)
    if #turns == 0 then
      return ui.say("no agent has been told anything here yet")
    end
    local rows, folds = told_rows(turns)
    local buffer = show("told", rows, uri)
    ui.fold(buffer, folds)
    local function refresh()
      server.call("pmb.told", { uri = uri }, function(latest)
        if vim.api.nvim_buf_is_loaded(buffer) then
          rows, folds = told_rows(latest)
          ui.fill(buffer, rows)
          ui.fold(buffer, folds)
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
      gw = M.why,
    }) do
      vim.keymap.set("n", key, function()
        local id = rows[vim.fn.line(".")][3]
        if not id or vim.fn.foldclosed(".") ~= -1 then
          return ui.say("move to a 💡 line first")
        end
        action({ id = id, uri = uri })
      end, { buffer = buffer, nowait = true })
    end
    vim.keymap.set("n", "gW", function()
      require("pmb.menus").with_any_lesson("Why not this lesson?", uri, M.why)
    end, { buffer = buffer, nowait = true })
    vim.keymap.set("n", "r", refresh, { buffer = buffer, nowait = true })
    M.on_change(buffer, refresh)
  end)
end

return M
