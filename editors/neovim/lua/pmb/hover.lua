local M = {}

--- Neovim maps K to hover once any server attaches. With only this one attached, that would cost
--- the user 'keywordprg' (man, pydoc) on every line that has no lesson.
function M.keep_keyword_lookup(buffer)
  local mapping = vim.api.nvim_buf_call(buffer, function()
    return vim.fn.maparg("K", "n", false, true)
  end)
  if mapping.desc ~= "vim.lsp.buf.hover()" then
    return
  end
  vim.keymap.set("n", "K", function()
    local others = vim.tbl_filter(function(client)
      return client.name ~= "pmb"
    end, vim.lsp.get_clients({ bufnr = buffer, method = "textDocument/hover" }))
    local has_hover = #others > 0 or #require("pmb.lenses").ids_at_cursor() > 0
    return has_hover and "<Cmd>lua vim.lsp.buf.hover()<CR>" or "K"
  end, { buffer = buffer, expr = true, desc = "Hover, or look up the keyword" })
end

return M
