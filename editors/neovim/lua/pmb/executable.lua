--- Finding `pmb-lsp`.
local config = require("pmb.config")
local install = require("pmb.install")
local ui = require("pmb.ui")

local M = {}

local function overridden()
  local command = vim.tbl_get(vim.lsp.config.pmb or {}, "cmd")
  return type(command) == "table" and command[1] or nil
end

--- The configured one, else the one on PATH, else that of `make demo`, else the private install's.
---@return string path, "configured"|"on PATH"|"in the plugin's checkout"|"private install" source
function M.find()
  local configured = overridden() or config.get().server
  local beside = install.program(vim.fs.joinpath(install.checkout, ".venv"), "pmb-lsp")
  if configured ~= "" then
    return vim.fs.normalize(configured), "configured"
  elseif vim.fn.executable("pmb-lsp") == 1 then
    return vim.fn.exepath("pmb-lsp"), "on PATH"
  elseif vim.fn.executable(beside) == 1 then
    return beside, "in the plugin's checkout"
  end
  return install.program(install.environment, "pmb-lsp"), "private install"
end

--- Call `start` once there is a server. If there will be none, say why, and once only unless `asked`.
function M.when_ready(start, asked)
  local path, source = M.find()
  local problem
  if source ~= "private install" then
    problem = vim.fn.executable(path) == 0 and ("cannot run %s. Correct vim.g.pmb.server"):format(path)
  elseif not install.is_current() then
    if config.get().install and not install.failure then
      return install.start(start)
    elseif install.failure and not asked then
      return
    end
    problem = "the server is not installed. :Pmb install installs it"
  end
  if not problem then
    start()
  elseif asked then
    ui.say(problem, vim.log.levels.WARN)
  else
    ui.warn_once(problem)
  end
end

return M
