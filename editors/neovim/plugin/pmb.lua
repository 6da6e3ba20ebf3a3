if vim.g.loaded_pmb then
  return
end
vim.g.loaded_pmb = true

if vim.fn.has("nvim-0.11") == 0 then
  vim.notify("pmb needs Neovim 0.11 or later", vim.log.levels.WARN)
  return
end

vim.lsp.enable("pmb")

vim.api.nvim_create_user_command("Pmb", function(call)
  require("pmb.command").run(call.args)
end, {
  nargs = "*",
  desc = "Read and correct the project's memory",
  complete = function(lead, line)
    return require("pmb.command").complete(lead, line)
  end,
})

-- Not `on_attach`, which a user's own would replace.
vim.api.nvim_create_autocmd("LspAttach", {
  group = vim.api.nvim_create_augroup("pmb", {}),
  callback = function(event)
    local client = vim.lsp.get_client_by_id(event.data.client_id)
    if client and client.name == "pmb" then
      require("pmb.lenses").attach(client, event.buf)
      require("pmb.hover").keep_keyword_lookup(event.buf)
    end
  end,
})
