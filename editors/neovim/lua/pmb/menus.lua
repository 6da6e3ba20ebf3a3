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
    table.insert(parts, memory.enforced and "enforced" or nil)
    table.insert(parts, memory.stale and "stale" or nil)
    table.insert(parts, memory.branch and "on " .. memory.branch or nil)
  end
  return ui.headline(table.concat(parts, " · "), 200)
end

function M.label_with_place(memory)
  local place = memory.anchor and memory.anchor:match("::(.+)") or memory.anchor
  return M.label(memory) .. (place and " · " .. ui.headline(place, 40) or "")
end

--- Call `action` with the argument for the memory that the user picks, and with that memory.
---@param select_several? function is offered last, since `vim.ui.select` picks only one
function M.pick(prompt, memories, uri, action, select_several)
  local several = select_several and #memories > 1 and {} or nil
  ui.pick(prompt, vim.list_extend(vim.list_slice(memories), { several }), function(each)
    return each == several and "Select several…" or M.label_with_place(each)
  end, function(memory)
    if memory == several then
      return select_several()
    end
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

--- One that edits a list shows what the list holds.
local function action_label(action, memory)
  local entries = (action.asks == "commands" or action.asks == "when") and memory[action.asks] or {}
  return action.label .. (#entries > 0 and ": " .. ui.headline(table.concat(entries, " · "), 60) or "")
end

--- A menu of the memory's actions, and last the plugin's own ways to see more of it.
---@param ... { label: string, show: fun(argument: table) }
local function offer(memory, uri, ...)
  ui.pick(
    ui.headline(memory.content),
    vim.list_extend(vim.list_slice(memory.actions), { ... }),
    function(each)
      return action_label(each, memory)
    end,
    function(action)
      if action.show then
        return action.show({ id = memory.id, uri = uri })
      end
      actions.run(action, memory, uri)
    end
  )
end

--- The menu behind a lens.
function M.open(argument)
  if argument.ids then
    return M.with_one(argument.ids, argument.uri, M.open)
  end
  server.call("pmb.show", argument, function(memory)
    offer(memory, argument.uri, { label = "Read it all, with its evidence", show = pages.show })
  end)
end

--- The part of a lesson's menu that sets its triggers.
function M.triggers(argument)
  server.call("pmb.show", { id = argument.id, uri = argument.uri }, function(memory)
    memory.actions = vim.tbl_filter(function(action)
      return action.asks == "commands" or action.asks == "when" or action.argument.always ~= nil
    end, memory.actions)
    if #memory.actions == 0 then
      return ui.say("only a lesson that is not forgotten has triggers")
    end
    offer(memory, argument.uri, { label = "More…", show = M.open })
  end)
end

--- Call `action` on the lesson that the user picks of them all.
function M.with_any_lesson(prompt, uri, action)
  server.call("pmb.list", { uri = uri }, function(memories)
    local lessons = vim.tbl_filter(function(memory)
      return memory.status ~= nil
    end, memories)
    if #lessons == 0 then
      return ui.say("there is no lesson here yet")
    end
    M.pick(prompt, lessons, uri, action)
  end)
end

--- The actions that the server suggests for an entry of the review.
function M.review(argument, entry)
  local function read()
    pages.entry(entry, argument.uri)
  end
  offer(
    entry,
    argument.uri,
    { label = "Read why it is here", show = read },
    { label = "More…", show = M.open }
  )
end

return M
