--- Has editors/bootstrap.py install the server from the plugin's own checkout, in the background.
--- The install is editable, so updating the plugin updates the server; only new dependencies repeat it.
local ui = require("pmb.ui")

local M = {}

local PYTHONS = { "python3", "python", "python3.14", "python3.13", "python3.12", "python3.11", "py" }
local NO_PYTHON = "the server needs Python 3.11 to 3.14, or uv. Install one, then run :Pmb install"
local FAILED = "the install failed. %s :checkhealth pmb has the log, and :Pmb install tries again"

local folder = vim.fs.joinpath(vim.fn.stdpath("data"), "pmb")
local source = vim.fn.resolve(vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p"))

M.checkout = vim.fn.fnamemodify(source, ":h:h:h:h:h")
M.environment = folder .. "/venv"
M.log = folder .. "/install.log"
---@type string? why the last try failed
M.failure = nil

local stamp_file = M.environment .. "/installed"
---@type function[]? who waits for the install under way
local waiting

local function read(path)
  return vim.fn.filereadable(path) == 1 and table.concat(vim.fn.readfile(path), "\n") or nil
end

local function stamp()
  local project = read(M.checkout .. "/pyproject.toml")
  return project and M.version() and vim.fn.sha256(M.checkout .. project)
end

function M.program(environment, name)
  return environment .. (vim.fn.has("win32") == 1 and "/Scripts/%s.exe" or "/bin/%s"):format(name)
end

--- The version of the server that this plugin came with.
function M.version()
  return (read(M.checkout .. "/pmb_lsp/__init__.py") or ""):match('__version__ = "(.-)"')
end

function M.is_current()
  -- An upgrade of the system's Python leaves the environment with a dangling link.
  return vim.fn.executable(M.program(M.environment, "python")) == 1 and read(stamp_file) == (stamp() or false)
end

--- Run a command to its end, inside a coroutine. A job ends with Neovim.
---@return boolean succeeded
local function run(command, env, on_line)
  local work = coroutine.running()
  local function line_reader()
    local rest = ""
    return function(_, lines)
      lines[1] = rest .. lines[1]
      rest = table.remove(lines)
      vim.iter(lines):each(on_line)
    end
  end
  local started, job = pcall(vim.fn.jobstart, command, {
    cwd = folder, -- not the project, whose uv.toml or .python-version must have no say
    env = env,
    stdin = "null",
    on_stdout = line_reader(),
    on_stderr = line_reader(),
    on_exit = vim.schedule_wrap(function(_, code)
      assert(coroutine.resume(work, code))
    end),
  })
  return started and job > 0 and coroutine.yield() == 0
end

--- What may be able to run the script, in the order to try it.
local function runners()
  local found = vim.tbl_map(function(python)
    return { command = { python, "-I" } }
  end, PYTHONS)
  -- uv may have to download a Python, and does not trust the system's certificates unless told.
  local trust = vim.env.UV_SYSTEM_CERTS or vim.env.UV_NATIVE_TLS or "true"
  table.insert(found, { command = { "uv", "run" }, env = { UV_SYSTEM_CERTS = trust, UV_NATIVE_TLS = trust } })
  return vim.iter(found):filter(function(runner)
    return vim.fn.executable(runner.command[1]) == 1
  end)
end

---@return string? failure
local function install()
  if not stamp() then
    return "the plugin is not inside its repository. Install pmb-lsp and set vim.g.pmb.server"
  end
  vim.fn.mkdir(folder, "p")
  local script = M.checkout .. "/editors/bootstrap.py"
  local arguments = { script, "--editable", "--stamp", stamp(), M.checkout, M.environment }
  local has_started, has_logged, failure = false, false, "It was interrupted."
  local function on_line(line)
    local progress = line:match("^progress: (.*)")
    if progress then
      has_started = true
      return ui.set_state(("installing (%s)"):format(progress))
    end
    failure = line:match("^failure: (.*)") or failure
    -- The log is replaced only now, so that a Neovim that waits for another leaves that one's log alone.
    vim.fn.writefile({ line }, M.log, has_logged and "aS" or "S")
    has_logged = true
  end
  for runner in runners() do
    local succeeded = run(vim.list_extend(runner.command, arguments), runner.env, on_line)
    if has_started then
      return not succeeded and FAILED:format(failure) or nil
    end
  end
  return NO_PYTHON
end

--- Call `on_installed` when the install has succeeded.
function M.start(on_installed)
  if waiting then
    return table.insert(waiting, on_installed)
  end
  waiting, M.failure = { on_installed }, nil
  vim.schedule(coroutine.wrap(function()
    ui.say("installing the server in the background; it can take a few minutes")
    ui.set_state("installing")
    local finished, failure = pcall(install)
    local callbacks = waiting
    waiting = nil
    M.failure = finished and failure
      or not finished and ("cannot install into %s: %s"):format(folder, failure)
      or nil
    ui.set_state(M.failure and "not installed")
    ui.say(M.failure or "the server is installed", M.failure and vim.log.levels.ERROR)
    for _, callback in ipairs(M.failure and {} or callbacks) do
      vim.schedule(callback)
    end
  end))
end

--- Install even if it seems to be there.
function M.again(on_installed)
  if not waiting then
    os.remove(stamp_file)
  end
  M.start(on_installed)
end

return M
