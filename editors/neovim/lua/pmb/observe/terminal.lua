--- A terminal that runs one command, as `:terminal pytest` and test plugins start.
local report = require("pmb.observe.report")

local M = {}

local runs = {}

--- The line, and the shell whose syntax it has.
local function command_line(argv)
  if
    #argv == 3
    and argv[2] == vim.o.shellcmdflag
    and vim.fs.basename(argv[1]) == vim.fs.basename(vim.o.shell)
  then
    return argv[3], argv[1]
  end
  local words = vim.tbl_map(function(word)
    return word:match("^[%w_./=:@+-]+$") or "'" .. word:gsub("'", [['\'']]) .. "'"
  end, argv)
  return table.concat(words, " "), "sh"
end

function M.TermOpen(event)
  local argv = vim.api.nvim_get_chan_info(vim.bo[event.buf].channel).argv
  local folder = vim.api.nvim_buf_get_name(event.buf):match("^term://(.-)//%d+:")
  local command, shell = command_line(argv or {})
  runs[event.buf] = argv
    and folder
    and {
      command = command,
      shell = shell,
      cwd = vim.fs.normalize(folder, { expand_env = false }),
      started = report.now(),
    }
end

function M.TermClose(event)
  local run = runs[event.buf]
  runs[event.buf] = nil
  if run then
    run.exit_code = vim.v.event.status
    if run.exit_code >= 0 and vim.api.nvim_buf_is_loaded(event.buf) then
      local lines = vim.api.nvim_buf_get_lines(event.buf, -report.OUTPUT_LINES, -1, false)
      run.output = table.concat(lines, "\n")
    end
    report.finished(run)
  end
end

return M
