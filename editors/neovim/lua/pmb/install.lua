--- Installs the server from the plugin's own checkout into a private environment, in the background.
--- The install is editable, so updating the plugin updates the server; only new dependencies repeat it.
local ui = require("pmb.ui")

local M = {}

local PYTHONS = { "python3", "python3.14", "python3.13", "python3.12", "python3.11", "python", "py" }
local IS_SUPPORTED = "import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))"
local NO_PYTHON = "the server needs Python 3.11 to 3.14, or uv. Install one, then run :Pmb install"

local folder = vim.fs.joinpath(vim.fn.stdpath("data"), "pmb")
local stamp_file, lock_file = folder .. "/installed", folder .. "/install.lock"
local source = vim.fn.resolve(vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p"))

M.checkout = vim.fn.fnamemodify(source, ":h:h:h:h:h")
M.environment = folder .. "/venv"
M.log = folder .. "/install.log"
---@type string? why the last try failed
M.failure = nil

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

local function resumer()
  local work = coroutine.running()
  return vim.schedule_wrap(function(...)
    assert(coroutine.resume(work, ...))
  end)
end

--- Run a command to its end, with its output in the log. Jobs end with Neovim.
local function succeeds(command, env)
  local resume = resumer()
  local function log(_, lines)
    vim.fn.writefile(lines, M.log, "abS")
    local package = table.concat(lines, " "):match(".*%f[%a]Downloading ([%w_]+)")
    if package then
      ui.set_state("installing " .. package)
    end
  end
  vim.fn.writefile({ "$ " .. table.concat(command, " ") }, M.log, "aS")
  local started, job = pcall(vim.fn.jobstart, command, {
    cwd = folder, -- not the project, whose uv.toml or modules must have no say
    env = env,
    stdin = "null",
    on_stdout = log,
    on_stderr = log,
    on_exit = function(_, code)
      resume(code)
    end,
  })
  return started and job > 0 and coroutine.yield() == 0
end

local function with_uv()
  -- uv reads neither pip's variables nor, unless told, the system's certificates.
  local env = {
    UV_NATIVE_TLS = vim.env.UV_NATIVE_TLS or "true",
    UV_INDEX_URL = vim.env.UV_INDEX_URL or vim.env.PIP_INDEX_URL,
    SSL_CERT_FILE = vim.env.SSL_CERT_FILE or vim.env.PIP_CERT,
  }
  local python = M.program(M.environment, "python")
  return succeeds({ "uv", "venv", "--allow-existing", "--python", ">=3.11,<3.15", M.environment }, env)
    and succeeds({ "uv", "pip", "install", "--python", python, "--editable", M.checkout }, env)
end

local function with_pip(python)
  local private = M.program(M.environment, "python")
  return succeeds({ python, "-m", "venv", "--clear", M.environment })
    and succeeds(
      { private, "-m", "pip", "install", "--no-input", "--editable", M.checkout },
      { PIP_USER = "0" }
    )
end

local function find_python()
  for _, name in ipairs(PYTHONS) do
    if vim.fn.executable(name) == 1 and succeeds({ name, "-c", IS_SUPPORTED }) then
      return name
    end
  end
end

--- Another Neovim may be installing too.
local function take_lock()
  while true do
    local lock, problem, code = vim.uv.fs_open(lock_file, "wx", tonumber("600", 8))
    if lock then
      vim.uv.fs_write(lock, tostring(vim.uv.os_getpid()))
      return vim.uv.fs_close(lock)
    end
    assert(code == "EEXIST", problem)
    vim.defer_fn(resumer(), 1000)
    coroutine.yield()
    local holder = tonumber(read(lock_file) or "")
    if not holder or vim.uv.kill(holder, 0) ~= 0 then
      os.remove(lock_file)
    end
  end
end

---@return string? failure
local function install()
  if M.is_current() then
    return
  elseif not stamp() then
    return "the plugin is not inside its repository. Install pmb-lsp and set vim.g.pmb.server"
  end
  os.remove(stamp_file)
  os.remove(M.log)
  local has_uv = vim.fn.executable("uv") == 1
  if not (has_uv and with_uv()) then
    local python = find_python() -- pip may know of an index that uv does not
    if not (python or has_uv) then
      return NO_PYTHON
    elseif not (python and with_pip(python)) then
      return "the install failed. :checkhealth pmb says why, and :Pmb install tries again"
    end
  end
  vim.fn.writefile({ stamp() }, stamp_file)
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
    local finished, failure = pcall(function()
      vim.fn.mkdir(folder, "p")
      take_lock()
      return install()
    end)
    if read(lock_file) == tostring(vim.uv.os_getpid()) then
      os.remove(lock_file)
    end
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
