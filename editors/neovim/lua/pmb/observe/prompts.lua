--- Commands typed into a terminal's shell, if it marks them with OSC 133: A starts a prompt, B ends it,
--- C starts the command, and D ends that. Lines move as the scrollback fills, so they are found by their text.
local report = require("pmb.observe.report")

local M = {}

local COMMAND_LINES = 50
local SCROLLBACK_LIMIT = 100000

local shells = {}

--- Up to `count` lines, ending with line number `last`.
local function lines_up_to(buffer, last, count)
  return last > 0 and vim.api.nvim_buf_get_lines(buffer, math.max(0, last - count), last, false) or {}
end

--- A mark can arrive before the text in front of it is in the buffer. Shrinking the scrollback flushes that.
local function catch_up(buffer)
  local scrollback = vim.bo[buffer].scrollback
  vim.bo[buffer].scrollback = scrollback + (scrollback < SCROLLBACK_LIMIT and 1 or -1)
  vim.bo[buffer].scrollback = scrollback
end

local function typed_after(prompt, lines, width)
  for first = #lines, 1, -1 do
    if vim.startswith(lines[first], prompt) then
      local command = ""
      for _, line in ipairs(vim.list_slice(lines, first)) do
        command = command .. line .. (vim.fn.strdisplaywidth(line) == width and "" or "\n")
      end
      return vim.trim(command:sub(#prompt + 1))
    end
  end
end

--- Keys typed while a command starts show as further lines of it, which never ran.
local function may_hold_typed_ahead(command)
  return command:gsub("[\\|]\n", ""):gsub("&&\n", ""):find("\n") ~= nil
end

--- What stands below the command's own line. An earlier run's summary must never be taken for this one's.
local function output_of(run, buffer, last)
  local lines = lines_up_to(buffer, last, report.OUTPUT_LINES)
  for index = #lines, 1, -1 do
    if lines[index] == run.last_line then
      return table.concat(lines, "\n", index + 1)
    end
  end
  return #lines == report.OUTPUT_LINES and last - run.row >= #lines and table.concat(lines, "\n") or nil
end

local function folder_of(shell, buffer)
  if shell.announced ~= nil or shell.is_nested then
    return shell.announced
  end
  return vim.uv.fs_readlink(("/proc/%s/cwd"):format(vim.b[buffer].terminal_job_pid))
end

local marks = {}

function marks.A(shell, buffer)
  shell.is_nested = shell.is_nested or shell.is_running -- as under ssh, where /proc would mislead
  shell.run, shell.is_running, shell.prompt = nil, false, nil
  shell.folder = folder_of(shell, buffer)
end

function marks.B(shell, buffer, row, column)
  local line = lines_up_to(buffer, row, 1)[1] or ""
  local prompt = vim.fn.matchstr(line, ([[^.*\%%<%dv]]):format(column + 2)):gsub("%s+$", "")
  shell.prompt = prompt ~= "" and prompt or nil
end

function marks.C(shell, buffer, row, column, options)
  local last = column > 0 and row or row - 1
  local lines, given = lines_up_to(buffer, last, COMMAND_LINES), options:match(";cmdline_url=([^;]*)")
  local window = vim.fn.getwininfo(vim.fn.win_findbuf(buffer)[1] or -1)[1]
  local command = given and vim.uri_decode(given)
    or shell.prompt and window and typed_after(shell.prompt, lines, window.width - window.textoff)
  local folder = shell.announced == nil and shell.folder or shell.announced
  shell.is_running = true
  shell.run = command
    and folder
    and { command = command, cwd = folder, started = report.now(), row = last, last_line = lines[#lines] }
  shell.is_command_certain = given ~= nil or (command and not may_hold_typed_ahead(command))
end

--- An empty line repeats the last status, so a D counts only after a C.
function marks.D(shell, buffer, row, column, options)
  local run = shell.run
  shell.run, shell.is_running = nil, false
  if run then
    run.exit_code = shell.is_command_certain and tonumber(options:match("^;(%d+)") or "") or nil
    run.output = output_of(run, buffer, column > 0 and row or row - 1)
    report.finished(run)
  end
end

function M.TermRequest(event)
  local buffer, sequence = event.buf, event.data.sequence
  local mark, options = sequence:match("^\27%]133;([A-D])(.*)")
  local host, path = sequence:match("^\27%]7;file://([^/]*)(/.*)")
  if not (mark or host) or not vim.api.nvim_buf_is_loaded(buffer) then
    return
  end
  shells[buffer] = shells[buffer] or {}
  if host then
    local is_local = vim.list_contains({ "", "localhost", vim.uv.os_gethostname() }, host)
    shells[buffer].announced = is_local and vim.uri_decode(path)
  else
    catch_up(buffer)
    marks[mark](shells[buffer], buffer, event.data.cursor[1], event.data.cursor[2], options)
  end
end

return M
