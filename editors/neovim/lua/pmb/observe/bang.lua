--- :!command. Neovim tells neither the command nor its output, so this reads the command line.
local report = require("pmb.observe.report")

local M = {}

local WRITES = { "write", "update", "wall" }

local run

--- The shell command of `:!command` or `:w | !command`.
local function shell_command(line)
  local parsed, ex = pcall(vim.api.nvim_parse_cmd, line, {})
  if parsed and vim.list_contains(WRITES, ex.cmd) and ex.nextcmd ~= "" then
    return shell_command(ex.nextcmd)
  elseif not parsed or ex.cmd ~= "!" or #(ex.range or {}) > 0 then
    return
  end
  local command = line:match("!(.*)")
  if command:find("^!") or command:find("[^\\]!") then
    return -- it stands for the previous command
  end
  -- Not expandcmd(), which would run what is in backticks.
  return vim.fn.substitute(command, [[\\\@<!%\(:[phtre.~S]\)*]], [[\=expand(submatch(0))]], "g")
end

function M.CmdlineLeave(event)
  local line = event.match == ":" and not vim.v.event.abort and vim.fn.getcmdline() or ""
  local command = line:find("!", 1, true) and shell_command(line)
  local this = command
    and { command = vim.trim(command), cwd = vim.fn.getcwd(), started = report.now(), shell = vim.o.shell }
  run = this
  if this then
    -- A write may run shell commands of its own; the user's is the last.
    vim.schedule(function()
      run = run ~= this and run or nil
      if this.ended then
        report.finished(this)
      end
    end)
  end
end

function M.ShellCmdPost()
  if run then
    run.exit_code, run.ended = vim.v.shell_error, report.now()
  end
end

return M
