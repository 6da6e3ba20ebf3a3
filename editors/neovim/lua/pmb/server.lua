--- Finding the server, and calling it.
local M = {}

local checkout = vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p:h:h:h:h:h")

--- `pmb-lsp` on PATH, else the one that `make demo` installed beside this plugin.
function M.executable()
  local beside = vim.fs.joinpath(checkout, ".venv", "bin", "pmb-lsp")
  return vim.fn.executable("pmb-lsp") == 0 and vim.fn.executable(beside) == 1 and beside or "pmb-lsp"
end

--- The file's git checkout, else the working directory if the file is in it.
function M.find_root(buffer, on_root)
  local path, cwd = vim.api.nvim_buf_get_name(buffer), vim.fn.getcwd()
  if path == "" or path:match("^%w+://") then
    return
  end
  local root = vim.fs.root(path, ".git") or (cwd ~= vim.uv.os_homedir() and vim.fs.relpath(cwd, path) and cwd)
  if root then
    on_root(root)
  end
end

function M.say(message, level)
  vim.notify("pmb: " .. message, level or vim.log.levels.INFO)
end

--- Run a `pmb.*` command. `argument.uri` picks the repository, and defaults to the current buffer's.
function M.call(name, argument, on_result)
  local buffer = argument.uri and vim.uri_to_bufnr(argument.uri) or 0
  local client = vim.lsp.get_clients({ name = "pmb", bufnr = buffer })[1]
    or vim.lsp.get_clients({ name = "pmb" })[1]
  if not client then
    return M.say("not running here. Open a file of a project, or see :checkhealth pmb", vim.log.levels.WARN)
  end
  argument = vim.tbl_extend("keep", argument, { uri = vim.uri_from_fname(client.root_dir) })
  client:request(
    "workspace/executeCommand",
    { command = name, arguments = { argument } },
    function(err, result)
      if err then
        M.say(err.message, vim.log.levels.ERROR)
      else
        on_result(result)
      end
    end
  )
end

return M
