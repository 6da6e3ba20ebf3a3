local install = require("pmb.install")

local M = {}

local DOCTOR_MS = 60000
local LOG_LINES = 12

local function check_install()
  local advice =
    { "Run :Pmb install", "Or install pmb-lsp yourself, and put it on PATH or in vim.g.pmb.server" }
  vim.health.error(install.failure or "the server is not installed", advice)
  if vim.fn.filereadable(install.log) == 1 then
    local log = table.concat(vim.fn.readfile(install.log, "", -LOG_LINES), "\n")
    vim.health.info(("The end of %s:\n%s"):format(install.log, log))
  end
end

local function check_server(path)
  local ran, doctor = pcall(function()
    return vim.system({ path, "doctor", "--json" }, { text = true }):wait(DOCTOR_MS)
  end)
  local parsed, report = pcall(vim.json.decode, ran and doctor.stdout or "")
  if not parsed then
    local advice = "Install pmb-lsp again; for the private install, run :Pmb install"
    return vim.health.error("`pmb-lsp doctor` failed: " .. (ran and doctor.stderr or doctor), advice)
  end
  local levels = { ok = vim.health.ok, warning = vim.health.warn, error = vim.health.error }
  for _, finding in ipairs(report.checks) do
    (levels[finding.level] or vim.health.info)(finding.check .. ": " .. finding.detail)
  end
end

function M.check()
  vim.health.start("The plugin")
  local _, problems = require("pmb.config").get()
  for _, problem in ipairs(problems) do
    vim.health.warn(problem, "See :help pmb-config")
  end
  local path, source = require("pmb.executable").find()
  if source == "private install" and not install.is_current() then
    return check_install()
  elseif vim.fn.executable(path) == 0 then
    return vim.health.error("cannot run " .. path, "Correct vim.g.pmb.server")
  end
  vim.health.ok(("server: %s (%s)"):format(path, source))
  for _, client in ipairs(require("pmb.server").clients()) do
    local version = vim.tbl_get(client, "server_info", "version")
    local running = ("version %s serves %s"):format(version, client.root_dir or "no folder")
    if version == (install.version() or version) then
      vim.health.ok(running)
    else
      vim.health.warn(
        ("%s, but the plugin is %s"):format(running, install.version()),
        "See :help pmb-version"
      )
    end
  end
  vim.health.info("The server's errors are in " .. vim.lsp.log.get_filename())
  vim.health.start("The memory")
  check_server(path)
end

return M
