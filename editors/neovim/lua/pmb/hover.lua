local M = {}

--- Neovim maps K to hover once any server attaches. With only this one attached, that would cost
--- the user 'keywordprg' (man, pydoc) wherever there is no lesson.
function M.keep_keyword_lookup(buffer)
  local mapping = vim.api.nvim_buf_call(buffer, function()
    return vim.fn.maparg("K", "n", false, true)
  end)
  if mapping.desc ~= "vim.lsp.buf.hover()" then
    return
  end
  vim.keymap.set("n", "K", function()
    local clients = vim.lsp.get_clients({ bufnr = buffer, method = "textDocument/hover" })
    local keys, cursor = (vim.v.count > 0 and vim.v.count or "") .. "K", vim.fn.getcurpos()
    if #clients == 0 then
      return vim.api.nvim_feedkeys(keys, "ni", false)
    elseif #clients > 1 or clients[1].name ~= "pmb" then
      return vim.lsp.buf.hover() -- which shows every server's
    end
    local position = vim.lsp.util.make_position_params(0, clients[1].offset_encoding)
    clients[1]:request("textDocument/hover", position, function(_, hover)
      local has_stayed = vim.api.nvim_get_current_buf() == buffer
        and vim.deep_equal(cursor, vim.fn.getcurpos())
      if has_stayed and hover then
        vim.lsp.buf.hover()
      elseif has_stayed and vim.fn.mode(true) == "n" then
        vim.api.nvim_feedkeys(keys, "ni", false)
      end
    end, buffer)
  end, { buffer = buffer, desc = "Hover, or look up the keyword" })
end

return M
