local M = {}

---@class pmb.Display
---@field lenses? boolean A line above each memory's code
---@field hovers? boolean
---@field rules? boolean A diagnostic on code that breaks a lesson's rule
---@field hints? boolean Each lens's text as a hint diagnostic
---@field inlay_hints? boolean Each lens's text at the end of its line, where inlay hints are enabled

---@class pmb.Config
---@field server? string The path of `pmb-lsp`
---@field install? boolean Install the server privately if there is none
---@field observe? boolean Report :terminal, :make and :! commands
---@field display? pmb.Display

---@type pmb.Config
M.defaults = {
  server = "",
  install = true,
  observe = true,
  display = { lenses = true, hovers = true, rules = true, hints = false, inlay_hints = false },
}

local toggled = {}

--- `defaults`, overlaid with what is sound in `given`. What is not goes into `problems`.
local function overlay(defaults, given, path, problems)
  if given == nil then
    return vim.deepcopy(defaults)
  elseif type(defaults) == "boolean" and (given == 0 or given == 1) then -- as Vimscript writes them
    return given == 1
  elseif type(given) ~= type(defaults) then
    table.insert(problems, ("%s must be a %s, not a %s"):format(path, type(defaults), type(given)))
    return vim.deepcopy(defaults)
  elseif type(given) ~= "table" then
    return given
  end
  local merged = {}
  for name, default in pairs(defaults) do
    merged[name] = overlay(default, given[name], path .. "." .. name, problems)
  end
  for name in pairs(given) do
    if defaults[name] == nil then
      table.insert(problems, ("%s.%s is not a setting"):format(path, name))
    end
  end
  return merged
end

---@return pmb.Config, string[] problems
function M.get()
  local problems = {}
  local config = overlay(M.defaults, vim.g.pmb, "vim.g.pmb", problems)
  config.display = vim.tbl_extend("force", config.display, toggled)
  if problems[1] then
    require("pmb.ui").warn_once(problems[1] .. ". See :help pmb-config")
  end
  return config, problems
end

--- The displays, as the server names them.
function M.display()
  local display = M.get().display
  display.inlayHints, display.inlay_hints = display.inlay_hints, nil
  return display
end

---@return boolean is_on
function M.toggle(name)
  toggled[name] = not M.get().display[name]
  return toggled[name]
end

return M
