local server = require("pmb.server")

--- A command that needs text or a menu is finished here before it goes to the server.
local function finish_with(action)
  return function(command)
    require("pmb.actions")[action](command.arguments[1])
  end
end

---@type vim.lsp.Config
return {
  cmd = { server.executable(), "serve" },
  root_dir = server.find_root,
  init_options = { promptsForText = true, changeNotifications = true },
  -- The plugin redraws on pmb/changed: 0.11 lacks the standard request, and 0.12 drops it after an edit.
  capabilities = { workspace = { codeLens = { refreshSupport = false } } },
  handlers = {
    ["pmb/changed"] = function(_, _, context)
      require("pmb.lenses").refresh_all(context.client_id)
    end,
  },
  commands = {
    ["pmb.open"] = finish_with("open"),
    ["pmb.edit"] = finish_with("edit"),
    ["pmb.remember"] = finish_with("remember"),
    ["pmb.forget"] = finish_with("forget"),
  },
}
