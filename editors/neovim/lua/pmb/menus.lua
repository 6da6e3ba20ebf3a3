--- Choosing a memory, and what to do with it.
local actions = require("pmb.actions")
local pages = require("pmb.pages")
local server = require("pmb.server")
local ui = require("pmb.ui")

local M = {}

function M.label(memory)
  local parts = { ui.headline(memory.content) }
  if memory.reasons then
    vim.list_extend(parts, memory.reasons)
  else
    table.insert(parts, memory.summary or memory.standing or memory.kind or memory.event_type)
    table.insert(parts, memory.stale and "stale" or nil)
  end
  return ui.headline(table.concat(parts, " · "), 200)
end

local function label_with_place(memory)
  local place = memory.anchor and memory.anchor:match("::(.+)") or memory.anchor
  return M.label(memory) .. (place and " · " .. ui.headline(place, 40) or "")
end

--- Call `action` with the argument for the memory that the user picks, and with that memory.
function M.pick(prompt, memories, uri, action)
  ui.pick(prompt, memories, label_with_place, function(memory)
    action({ id = memory.id or memory.ulid, uri = uri, revision = memory.revision }, memory)
  end)
end

--- Call `on_all` with the answers to `command` for each of `ids`, in their order.
function M.ask_each(command, ids, uri, on_all)
  local answers, waiting = {}, #ids
  for index, id in ipairs(ids) do
    local function answered(answer)
      answers[index], waiting = answer or false, waiting - 1
      if waiting == 0 then
        on_all(answers)
      end
    end
    server.call(command, { id = id, uri = uri }, answered, function()
      answered(false)
    end)
  end
end

--- Call `action` on the one memory of `ids`, asking which if there are several.
function M.with_one(ids, uri, action)
  if #ids == 1 then
    return action({ id = ids[1], uri = uri })
  end
  M.ask_each("pmb.show", ids, uri, function(memories)
    M.pick(
      "Which one?",
      vim.tbl_filter(function(memory)
        return memory
      end, memories),
      uri,
      action
    )
  end)
end

---@param choices { [1]: string, [2]: function, [3]: any }[] label, action, and whether it applies
local function offer(memory, choices, argument)
  local applying = vim.tbl_filter(function(choice)
    return choice[3]
  end, choices)
  ui.pick(ui.headline(memory.content), applying, function(choice)
    return choice[1]
  end, function(choice)
    choice[2](vim.tbl_extend("force", argument, { revision = memory.revision }))
  end)
end

--- The menu behind a lens.
function M.open(argument)
  if argument.ids then
    return M.with_one(argument.ids, argument.uri, M.open)
  end
  local can_anchor = actions.place().line
  server.call("pmb.show", argument, function(memory)
    if memory.state ~= "live" then
      return offer(memory, { { "Restore", actions.restore, true } }, argument)
    end
    local is_lesson = memory.status
    offer(memory, {
      { "Edit", actions.edit, true },
      { "Read it all, with its evidence", pages.show, true },
      { "Go to its code", actions.jump, memory.anchor },
      { "Still true", actions.confirm, memory.stale },
      { "Re-anchor at the cursor", actions.reanchor, memory.stale and can_anchor },
      { "Set a rule", actions.rule, is_lesson },
      { "Mark followed", actions.followed, is_lesson },
      { "Mark ignored", actions.ignored, is_lesson },
      { "Start a trial", actions.start_trial, memory.trial == "offered" },
      { "Stop its trial", actions.stop_trial, memory.trial == "running" or memory.trial == "paused" },
      { "See where it came from", pages.origin, memory.session },
      { "Pin", actions.pin, not memory.pinned },
      { "Unpin", actions.unpin, memory.pinned },
      { "See its history", pages.history, memory.revision > 1 },
      { "Undo its last change", actions.revert, memory.revision > 1 },
      {
        "Make it user-wide",
        actions.to_user,
        memory.scope == "project" and (memory.inferred or not memory.anchor),
      },
      { "Make it project-only", actions.to_project, memory.scope == "user" },
      { "Share with the team", actions.share, memory.scope == "project" },
      { "Forget", actions.forget, true },
    }, argument)
  end)
end

--- The actions that the server suggests for an entry of the review.
function M.review(argument, entry)
  local own = { text = actions.edit, rule = actions.rule, ["pmb.forget"] = actions.forget }
  local choices = vim.tbl_map(function(action)
    local function run(its)
      actions.change(action.command, its, "done: " .. action.label:lower())
    end
    local function with_its_argument()
      local perform = own[action.asks or action.command] or run
      perform(vim.tbl_extend("force", argument, action.argument)) -- of a pair, it may name the other
    end
    return { action.label, with_its_argument, true }
  end, entry.actions)
  table.insert(choices, { "Re-anchor at the cursor", actions.reanchor, entry.stale and actions.place().line })
  table.insert(choices, { "More…", M.open, true })
  offer(entry, choices, argument)
end

return M
