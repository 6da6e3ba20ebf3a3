--- The memories that are on code, as a quickfix list.
local menus = require("pmb.menus")
local server = require("pmb.server")
local ui = require("pmb.ui")

local M = {}

function M.open(uri)
  server.call("pmb.list", { uri = uri }, function(memories)
    local anchored = vim.tbl_filter(function(memory)
      return memory.anchor
    end, memories)
    if #anchored == 0 then
      return ui.say("no memory is on code yet. :Pmb list shows the others")
    end
    local ids = vim.tbl_map(function(memory)
      return memory.id
    end, anchored)
    menus.ask_each("pmb.locate", ids, uri, function(places)
      local items = {}
      for index, place in ipairs(places) do
        items[index] = place and { filename = vim.uri_to_fname(place.uri), lnum = place.line + 1 } or {}
        items[index].text = menus.label(anchored[index])
      end
      table.sort(items, function(first, second)
        if first.filename == second.filename then
          return (first.lnum or 0) < (second.lnum or 0)
        end
        return (first.filename or "") < (second.filename or "")
      end)
      vim.fn.setqflist({}, " ", { title = "Memories", items = items })
      vim.cmd("botright copen")
    end)
  end)
end

return M
