--- What other configuration may call. Every other module is internal.
local M = {}

--- For a status line: this buffer's number of memories, or what keeps the server from answering.
---@return string
function M.status()
  local count = require("pmb.lenses").count(vim.api.nvim_get_current_buf())
  local state = require("pmb.ui").state
  return state and "pmb: " .. state or count > 0 and "💡 " .. count or ""
end

--- The command that gives an agent the memory over MCP.
---@return string[]
function M.mcp_command()
  return { require("pmb.executable").find(), "mcp" }
end

return M
