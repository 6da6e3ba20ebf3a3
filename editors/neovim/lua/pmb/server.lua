--- Starting the server, keeping it running, and calling it.
local ui = require("pmb.ui")

local M = {}

local RESTARTS, RESTART_WINDOW_SECONDS = 3, 180
local crashes = {}

local function root_of_folder(folder)
  local cwd = vim.fn.getcwd()
  local is_in_cwd = cwd ~= vim.uv.os_homedir() and cwd ~= vim.fs.dirname(cwd) and vim.fs.relpath(cwd, folder)
  return vim.fs.root(folder, ".git") or is_in_cwd and cwd or nil
end

--- The file's git checkout, else the working directory if the file is in it.
function M.root_of(buffer)
  local path = vim.api.nvim_buf_get_name(buffer)
  if vim.bo[buffer].buftype == "" and path ~= "" and not path:match("^%w+://") then
    return root_of_folder(vim.fs.dirname(path))
  end
end

function M.clients()
  return vim.tbl_filter(function(client)
    return not client:is_stopped()
  end, vim.lsp.get_clients({ name = "pmb" }))
end

--- The repository that a command typed here is about, as a URI.
function M.here()
  local root = M.root_of(0) or root_of_folder(vim.fn.getcwd())
  return vim.b.pmb_uri or root and vim.uri_from_fname(root)
end

local function client_for(uri)
  local path, best = uri and vim.uri_to_fname(uri), nil
  for _, client in ipairs(M.clients()) do
    local root = client.root_dir or ""
    local fits = not path or root ~= "" and vim.fs.relpath(root, path)
    best = fits and (not best or #root > #(best.root_dir or "")) and client or best
  end
  return best
end

--- A command works with no file open, too.
local function with_client(uri, use)
  local running = client_for(uri)
  if running then
    return use(running)
  end
  require("pmb.executable").when_ready(function()
    local config = vim.deepcopy(vim.lsp.config.pmb)
    config.root_dir = uri and root_of_folder(vim.uri_to_fname(uri))
    local id = vim.lsp.start(config, { attach = false })
    local function use_once_started()
      local client = id and vim.lsp.get_client_by_id(id)
      if client and client.initialized then
        use(client)
      elseif client then
        vim.defer_fn(use_once_started, 50)
      end
    end
    use_once_started()
  end, true)
end

local function without_nulls(value)
  for key, each in pairs(type(value) == "table" and value or {}) do
    value[key] = without_nulls(each)
  end
  if value ~= vim.NIL then
    return value
  end
end

--- Run a `pmb.*` command. `argument.uri` picks the repository, and defaults to the current buffer's.
---@param on_error? fun(revision: integer?, message: string) called after the error has been shown, with any newer revision that it shows
function M.call(name, argument, on_result, on_error)
  argument = vim.tbl_extend("keep", argument, { uri = M.here() })
  with_client(argument.uri, function(client)
    client:request(
      "workspace/executeCommand",
      { command = name, arguments = { argument } },
      function(err, result)
        if not err then
          return on_result(without_nulls(result))
        end
        ui.say(ui.headline(err.message, 1000), vim.log.levels.ERROR)
        if on_error then
          on_error(type(err.data) == "table" and err.data.revision or nil, err.message)
        end
      end
    )
  end)
end

function M.attach(buffer)
  local root = vim.api.nvim_buf_is_loaded(buffer) and M.root_of(buffer)
  if root then
    require("pmb.executable").when_ready(function()
      if vim.api.nvim_buf_is_loaded(buffer) then
        local config = vim.tbl_extend("force", vim.deepcopy(vim.lsp.config.pmb), { root_dir = root })
        vim.lsp.start(config, { bufnr = buffer })
      end
    end)
  end
end

local function attach_open_buffers()
  vim.iter(vim.api.nvim_list_bufs()):each(M.attach)
end

function M.restart()
  crashes = {}
  local stopped = M.clients() -- without any that is still starting, which would be awaited for ever
  for _, client in ipairs(stopped) do
    client:stop()
  end
  local function start_once_stopped()
    for _, client in ipairs(stopped) do
      if vim.lsp.get_client_by_id(client.id) then
        return vim.defer_fn(start_once_stopped, 50)
      end
    end
    attach_open_buffers()
  end
  start_once_stopped()
end

function M.on_init(client)
  ui.set_state(nil)
  for _, name in ipairs(client.server_capabilities.executeCommandProvider.commands) do
    client.commands[name] = require("pmb.actions").execute
  end
  local ours, theirs = require("pmb.install").version(), vim.tbl_get(client, "server_info", "version")
  if ours and theirs ~= ours then
    ui.warn_once(("the server is %s but the plugin is %s. See :help pmb-version"):format(theirs, ours))
  end
end

function M.on_exit(code, signal)
  local was_stopped = code == 0 and (signal == 0 or signal == vim.uv.constants.SIGTERM)
  if was_stopped or vim.v.exiting ~= vim.NIL then
    return
  end
  table.insert(crashes, os.time())
  if os.time() - (crashes[#crashes - RESTARTS] or 0) > RESTART_WINDOW_SECONDS then
    return vim.defer_fn(attach_open_buffers, 200)
  end
  ui.set_state("stopped")
  ui.warn_once("the server keeps stopping. See :checkhealth pmb, then :Pmb restart")
end

return M
