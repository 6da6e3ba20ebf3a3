local M = {}

local ANSWER_MS = 2000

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
    local only_ours = #clients == 1 and clients[1].name == "pmb" and clients[1]
    local position = only_ours and vim.lsp.util.make_position_params(0, only_ours.offset_encoding)
    local answer = only_ours and only_ours:request_sync("textDocument/hover", position, ANSWER_MS, buffer)
    if #clients == 0 or (answer and not answer.result) then
      vim.api.nvim_feedkeys((vim.v.count > 0 and vim.v.count or "") .. "K", "ni", false)
    else
      vim.lsp.buf.hover()
    end
  end, { buffer = buffer, desc = "Hover, or look up the keyword" })
end

return M
