if vim.g.loaded_pmb then
  return
end
vim.g.loaded_pmb = true

if vim.fn.has("nvim-0.11") == 0 then
  vim.notify("pmb needs Neovim 0.11 or later", vim.log.levels.WARN)
  return
end

-- Most plugin managers know only a repository's top folder, so sourcing this file is enough.
if #vim.api.nvim_get_runtime_file("lua/pmb/init.lua", false) == 0 then
  vim.opt.runtimepath:append(vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p:h:h"))
end

vim.api.nvim_create_user_command("Pmb", function(call)
  require("pmb.command").run(call)
end, {
  nargs = "*",
  range = true,
  bang = true,
  desc = "Read and correct the project's memory",
  complete = function(lead, line)
    return require("pmb.command").complete(lead, line)
  end,
})

local group = vim.api.nvim_create_augroup("pmb", {})

-- Not `on_attach`, which a user's own would replace.
vim.api.nvim_create_autocmd("LspAttach", {
  group = group,
  callback = function(event)
    local client = vim.lsp.get_client_by_id(event.data.client_id)
    if client and client.name == "pmb" then
      require("pmb.lenses").attach(client, event.buf)
      require("pmb.hover").keep_keyword_lookup(event.buf)
    end
  end,
})

-- `vim.lsp.enable` waits for a filetype, but a rule also holds in a file that has none.
vim.api.nvim_create_autocmd({ "BufReadPost", "BufNewFile", "BufWritePost" }, {
  group = group,
  callback = vim.schedule_wrap(function(event)
    local has_no_type = vim.api.nvim_buf_is_loaded(event.buf) and vim.bo[event.buf].filetype == ""
    if has_no_type and (not vim.lsp.is_enabled or vim.lsp.is_enabled("pmb")) then
      require("pmb.server").attach(event.buf)
    end
  end),
})

--- An observer has a function for each event that it takes, and is loaded by the first.
local function observe(name, events, pattern)
  vim.api.nvim_create_autocmd(events, {
    group = group,
    pattern = pattern,
    callback = function(event)
      if require("pmb.config").get().observe then
        require("pmb.observe." .. name)[event.event](event)
      end
    end,
  })
end

observe("terminal", { "TermOpen", "TermClose" })
observe("prompts", "TermRequest")
observe("make", { "QuickFixCmdPre", "QuickFixCmdPost" }, { "make", "lmake" })
observe("bang", { "CmdlineLeave", "ShellCmdPost" })

vim.lsp.enable("pmb")
