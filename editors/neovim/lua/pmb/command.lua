--- The :Pmb command.
local actions = require("pmb.actions")
local lenses = require("pmb.lenses")
local server = require("pmb.server")

local M = {}

local function at_cursor(action)
  return function()
    local ids = lenses.ids_at_cursor()
    if #ids == 0 then
      return server.say("no lesson on this line. Try :Pmb list or :Pmb remember")
    end
    actions.with_one({ ids = ids }, action)
  end
end

local function from_list(command, argument, prompt, action)
  return function()
    server.call(command, argument, function(memories)
      actions.pick(prompt, memories, action)
    end)
  end
end

local subcommands = {
  edit = at_cursor(actions.edit),
  forget = at_cursor(actions.forget),
  confirm = at_cursor(actions.confirm),
  rule = at_cursor(actions.rule),
  pin = at_cursor(actions.pin),
  unpin = at_cursor(actions.unpin),
  followed = at_cursor(actions.followed),
  ignored = at_cursor(actions.ignored),
  list = from_list("pmb.list", {}, "Memories", actions.open),
  review = from_list("pmb.review", {}, "Worth a look", actions.open),
  restore = from_list("pmb.list", { forgotten = true }, "Restore", actions.restore),
}

function subcommands.remember(text)
  actions.remember(vim.tbl_extend("force", actions.cursor(), { text = text ~= "" and text or nil }))
end

function subcommands.recall(query)
  server.call("pmb.recall", { query = query }, function(recalled)
    local matches = vim.tbl_filter(function(result)
      return query == "" or result.score > 0
    end, recalled.results)
    actions.pick(recalled.semantic and "Recalled" or "Recalled by words only", matches, actions.open)
  end)
end

function subcommands.impact()
  server.call("pmb.impact", {}, function(impact)
    local lines = {
      ("%d agent turns with an outcome. Signal: %s."):format(
        impact.n_outcome_turns,
        impact.signal_sufficiency
      ),
      "",
    }
    for _, lesson in ipairs(impact.lessons) do
      table.insert(lines, actions.headline(lesson.content) .. " · " .. lesson.summary)
    end
    vim.lsp.util.open_floating_preview(
      vim.list_extend(lines, { "", impact.caveat }),
      "text",
      { max_width = 100 }
    )
  end)
end

function M.run(line)
  local name, rest = line:match("^%s*(%S*)%s*(.*)$")
  local subcommand = name == "" and at_cursor(actions.open) or subcommands[name]
  if not subcommand then
    return server.say("use one of: " .. table.concat(M.complete("", "Pmb "), ", "), vim.log.levels.ERROR)
  end
  subcommand(rest)
end

function M.complete(lead, line)
  if line:match("Pmb%s+%S+%s") then
    return {}
  end
  local names = vim.tbl_filter(function(name)
    return vim.startswith(name, lead)
  end, vim.tbl_keys(subcommands))
  table.sort(names)
  return names
end

return M
