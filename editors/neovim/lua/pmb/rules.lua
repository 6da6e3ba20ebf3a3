--- Asking for a lesson's rule: one of the server's forms, and then its fields.
local server = require("pmb.server")
local ui = require("pmb.ui")

local M = {}

local function label_of(choice)
  if not choice.current then
    return choice.label .. (choice.example ~= "" and ": “" .. choice.example .. "”" or "")
  end
  local values = vim.tbl_map(function(field)
    return field.value ~= "" and field.value or nil
  end, choice.fields)
  return ("%s (now: %s)"):format(choice.label, ui.headline(table.concat(values, " · "), 60))
end

--- Each answer becomes its field's value, so it is there again after a refusal.
local function ask_from(index, fields, on_filled, refusal)
  local field = fields[index]
  if not field then
    return on_filled()
  end
  local hint = field.optional and " (optional)" or ""
  local prompt = ("%s%s, such as %s%s: "):format(refusal or "", field.label, field.example, hint)
  vim.ui.input({ prompt = prompt, default = field.value }, function(typed)
    if typed then
      field.value = typed
      ask_from(index + 1, fields, on_filled)
    end
  end)
end

local function fill_in(fields, command, argument, refusal)
  ask_from(1, fields, function()
    local rule = {}
    for _, field in ipairs(fields) do
      rule[field.key] = field.value
    end
    argument.rule = #fields > 0 and rule or ""
    require("pmb.actions").change(command, argument, nil, function(newer, message)
      argument.revision = newer or argument.revision
      if #fields > 0 then
        vim.schedule(function()
          fill_in(
            fields,
            command,
            argument,
            ("Not saved: %s. "):format(ui.headline(message, 300):gsub("%.$", ""))
          )
        end)
      end
    end)
  end, refusal)
end

---@param action pmb.Action
function M.ask(action, argument)
  server.call("pmb.show", { id = argument.id, uri = argument.uri }, function(memory)
    if #memory.rule_choices == 0 then
      return ui.say("only a lesson that is not forgotten can have a rule")
    end
    ui.pick("What should an agent do, or never do?", memory.rule_choices, label_of, function(choice)
      fill_in(
        choice.fields,
        action.command,
        vim.tbl_extend("force", argument, { revision = memory.revision })
      )
    end)
  end)
end

return M
