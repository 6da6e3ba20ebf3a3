--- What a user can do to a memory. Each action takes the argument of its `pmb.*` command.
local server = require("pmb.server")

local M = {}

--- The start of a text, on one line and free of control characters.
function M.headline(text)
  local line = vim.trim((text:gsub("[%c%s]+", " ")))
  return vim.fn.strchars(line) > 70 and vim.fn.strcharpart(line, 0, 69) .. "…" or line
end

local function simple(command, done, extra)
  return function(argument)
    server.call(command, vim.tbl_extend("force", argument, extra or {}), function()
      server.say(done)
    end)
  end
end

M.forget = simple("pmb.forget", "forgotten. :Pmb restore brings it back")
M.restore = simple("pmb.restore", "restored")
M.confirm = simple("pmb.confirm", "confirmed")
M.pin = simple("pmb.pin", "pinned")
M.unpin = simple("pmb.pin", "unpinned", { pinned = false })
M.followed = simple("pmb.markFollowed", "marked as followed")
M.ignored = simple("pmb.markIgnored", "marked as ignored")

function M.remember(argument)
  local function save(text)
    if text and vim.trim(text) ~= "" then
      server.call("pmb.remember", vim.tbl_extend("force", argument, { text = text }), function(memory)
        server.say("remembered" .. (type(memory.anchor) == "string" and " at " .. memory.anchor or ""))
      end)
    end
  end
  if argument.text then
    save(argument.text)
  else
    vim.ui.input({ prompt = "Lesson: " }, save)
  end
end

function M.edit(argument)
  server.call("pmb.show", argument, function(memory)
    vim.ui.input({ prompt = "Edit: ", default = memory.content }, function(text)
      if text and text ~= memory.content then
        simple("pmb.edit", "edited", { text = text })(argument)
      end
    end)
  end)
end

--- The cursor's place, as commands take it, if the server has this file.
function M.cursor()
  local attached = vim.lsp.get_clients({ name = "pmb", bufnr = 0 })[1]
  return attached and { uri = vim.uri_from_bufnr(0), line = vim.fn.line(".") - 1 } or {}
end

function M.reanchor(argument)
  simple("pmb.reanchor", "re-anchored here", M.cursor())(argument)
end

function M.rule(argument)
  server.call("pmb.show", argument, function(memory)
    local pattern = vim.tbl_get(memory.details, "rule", "pattern")
    vim.ui.input(
      { prompt = "Pattern that must not appear, such as float($X): ", default = pattern },
      function(rule)
        if rule and rule ~= pattern then
          simple("pmb.edit", rule == "" and "rule removed" or "rule saved", { rule = rule })(argument)
        end
      end
    )
  end)
end

--- Call `action` on the one memory of `argument.ids`, asking which if there are several.
function M.with_one(argument, action)
  local ids, memories, waiting = argument.ids, {}, #argument.ids
  if #ids == 1 then
    return action({ id = ids[1], uri = argument.uri })
  end
  for index, id in ipairs(ids) do
    server.call("pmb.show", { id = id, uri = argument.uri }, function(memory)
      memories[index], waiting = memory, waiting - 1
      if waiting == 0 then
        M.pick("Which one?", memories, action, argument.uri)
      end
    end)
  end
end

function M.pick(prompt, memories, action, uri)
  if #memories == 0 then
    return server.say("nothing to show")
  end
  local function label(memory)
    local reasons = memory.reasons and " (" .. table.concat(memory.reasons, "; ") .. ")" or ""
    return M.headline(memory.content) .. reasons
  end
  vim.ui.select(memories, { prompt = prompt, format_item = label }, function(memory)
    if memory then
      action({ id = memory.id or memory.ulid, uri = uri })
    end
  end)
end

--- The menu behind a lens.
function M.open(argument)
  if argument.ids then
    return M.with_one(argument, M.open)
  end
  server.call("pmb.show", argument, function(memory)
    local choices = { { "Edit", M.edit } }
    if type(memory.stale) == "string" then
      vim.list_extend(choices, { { "Still true", M.confirm }, { "Re-anchor at the cursor", M.reanchor } })
    end
    if #memory.evidence > 0 then
      table.insert(choices, { "Set a rule", M.rule })
      vim.list_extend(choices, { { "Mark followed", M.followed }, { "Mark ignored", M.ignored } })
    end
    vim.list_extend(
      choices,
      { memory.pinned and { "Unpin", M.unpin } or { "Pin", M.pin }, { "Forget", M.forget } }
    )
    local function label(choice)
      return choice[1]
    end
    vim.ui.select(choices, { prompt = M.headline(memory.content), format_item = label }, function(choice)
      if choice then
        choice[2](argument)
      end
    end)
  end)
end

return M
