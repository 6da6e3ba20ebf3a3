local server = require("pmb.server")

--- The server's own question waits until it cannot swallow what the user is typing.
local function ask_between_edits(...)
  local asking, is_main = coroutine.running()
  while asking and not is_main and (vim.fn.mode(true) ~= "n" or vim.fn.state("mo") ~= "") do
    vim.defer_fn(function()
      coroutine.resume(asking)
    end, 1000)
    coroutine.yield()
  end
  return vim.lsp.handlers["window/showMessageRequest"](...)
end

---@type vim.lsp.Config
return {
  cmd = function(dispatchers)
    local ours = vim.tbl_extend("force", dispatchers, {
      on_exit = function(code, signal)
        dispatchers.on_exit(0, 0) -- or Neovim warns of every crash, even one that a restart mends
        vim.schedule_wrap(server.on_exit)(code, signal)
      end,
    })
    return vim.lsp.rpc.start({ require("pmb.executable").find(), "serve" }, ours)
  end,
  root_dir = function(buffer, on_root)
    local root = server.root_of(buffer)
    if root then
      require("pmb.executable").when_ready(function()
        if vim.api.nvim_buf_is_loaded(buffer) then
          on_root(root)
        end
      end)
    end
  end,
  init_options = { promptsForText = true, changeNotifications = true },
  before_init = function(params)
    params.initializationOptions.display = require("pmb.config").display()
  end,
  on_init = server.on_init,
  -- The plugin redraws on pmb/changed: 0.11 lacks the standard request, and 0.12 drops it after an edit.
  capabilities = { workspace = { codeLens = { refreshSupport = false } } },
  handlers = {
    ["pmb/changed"] = function(_, _, context)
      require("pmb.lenses").refresh_all(context.client_id)
    end,
    ["window/showMessageRequest"] = ask_between_edits,
  },
}
