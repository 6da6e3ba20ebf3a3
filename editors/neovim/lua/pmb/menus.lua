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

--- A menu of the memory's actions, and last the plugin's own way to see more of it.
local function offer(memory, uri, more_label, show_more)
  local more = { label = more_label }
  ui.pick(
    ui.headline(memory.content),
    vim.list_extend(vim.list_slice(memory.actions), { more }),
    function(each)
      return each.label
    end,
    function(action)
      if action == more then
        return show_more({ id = memory.id, uri = uri })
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
    offer(memory, argument.uri, "Read it all, with its evidence", pages.show)
  end)
end

--- The actions that the server suggests for an entry of the review.
function M.review(argument, entry)
  offer(entry, argument.uri, "More…", M.open)
end

return M
