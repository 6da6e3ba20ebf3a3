--- Passes finished commands to the server, which keeps only tests, builds and lints.
local M = {}

M.OUTPUT_BYTES = 64000
M.OUTPUT_LINES = 1000

--- The end of an output, as valid UTF-8.
local function excerpt(output)
  local text = output:sub(-M.OUTPUT_BYTES):gsub("[\128-\255]+", vim.fn.strtrans)
  return (text:sub(-M.OUTPUT_BYTES):gsub("^[\128-\191]+", ""))
end

function M.now()
  return vim.uv.hrtime() / 1e9
end

--- What is not known is left out of `run`, never guessed.
---@param run { command: string, cwd: string, started: number, ended: number?, exit_code: integer?, output: string?, shell: string? }
function M.finished(run)
  -- One server only, or it would count twice. Any of them serves a repository that has a memory.
  local clients = require("pmb.server").clients()
  local client = vim.iter(clients):find(function(each)
    return each.root_dir and vim.fs.relpath(each.root_dir, run.cwd)
  end) or clients[1]
  if client then
    client:notify("pmb/commandFinished", {
      command = excerpt(run.command),
      cwd = run.cwd,
      exitCode = run.exit_code and run.exit_code >= 0 and run.exit_code or vim.NIL,
      output = run.output and excerpt(run.output) or vim.NIL,
      seconds = (run.ended or M.now()) - run.started,
      shell = run.shell,
    })
  end
end

return M
