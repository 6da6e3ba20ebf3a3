local M = {}

function M.check()
  vim.health.start("pmb")
  local executable = vim.lsp.config.pmb.cmd[1]
  if vim.fn.executable(executable) == 0 then
    return vim.health.error(executable .. " was not found", {
      "Install it: run `pipx install .` in a clone of pmb-lsp",
      "Or name it: vim.lsp.config('pmb', { cmd = { '/path/to/pmb-lsp', 'serve' } })",
    })
  end
  local doctor = vim.system({ executable, "doctor", "--json" }, { text = true }):wait()
  local parsed, report = pcall(vim.json.decode, doctor.stdout)
  if not parsed then
    return vim.health.error("`pmb-lsp doctor` failed: " .. doctor.stderr)
  end
  local levels = { ok = vim.health.ok, warning = vim.health.warn, error = vim.health.error }
  for _, finding in ipairs(report.checks) do
    levels[finding.level](finding.check .. ": " .. finding.detail)
  end
end

return M
