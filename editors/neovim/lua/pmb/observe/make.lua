--- :make pipes into tee, which hides the exit code, and keeps only what 'errorformat' matches. So for the
--- length of the command, the shell is asked to write down the status, and the error file gets a known name.
local report = require("pmb.observe.report")

local M = {}

local PIPE_STATUS = { bash = "${PIPESTATUS[*]}", zsh = "$pipestatus", fish = "$pipestatus" }

local run

local function tail(path)
  local file = io.open(path, "rb")
  if file then
    file:seek("set", math.max(0, file:seek("end") - report.OUTPUT_BYTES))
    local text = file:read("*a")
    file:close()
    return text
  end
end

local function exit_code(status_file, shellpipe)
  if not shellpipe:find("[|;]") then
    return vim.v.shell_error
  end
  local statuses = vim.split(tail(status_file) or "", "%s+", { trimempty = true })
  os.remove(status_file)
  return tonumber(statuses[#statuses - 1] or statuses[1] or "") -- the last is tee's, if it ran
end

function M.QuickFixCmdPre()
  local shellpipe, makeef, status_file = vim.o.shellpipe, vim.o.makeef, vim.fn.tempname()
  local this = { cwd = vim.fn.getcwd(), started = report.now(), shell = vim.o.shell }
  local pipe_status = PIPE_STATUS[vim.fs.basename(vim.o.shell)]
  if pipe_status and shellpipe:match("^2>&1 ?| ?tee$") and not status_file:find("%", 1, true) then
    vim.o.shellpipe = ("%s %%s; echo %s >%s"):format(shellpipe, pipe_status, vim.fn.shellescape(status_file))
  end
  vim.o.makeef = makeef == "" and vim.fn.tempname() or makeef
  local is_restored = false
  local function restore()
    if not is_restored then
      is_restored, vim.o.shellpipe, vim.o.makeef = true, shellpipe, makeef
    end
  end
  local listener = vim.api.nvim_create_autocmd("ShellCmdPost", {
    callback = function()
      if not is_restored then
        this.exit_code, this.output = exit_code(status_file, shellpipe), tail(vim.o.makeef)
        run = this
        restore()
      end
    end,
  })
  vim.schedule(function() -- also if the command never ran
    restore()
    vim.api.nvim_del_autocmd(listener)
    run = nil
  end)
end

function M.QuickFixCmdPost(event)
  local list = event.match == "lmake" and vim.fn.getloclist(0, { title = 0 })
    or vim.fn.getqflist({ title = 0 })
  if run and vim.startswith(list.title, ":") then
    run.command = vim.trim(list.title:sub(2))
    report.finished(run)
  end
  run = nil
end

return M
