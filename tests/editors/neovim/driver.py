"""A real Neovim with the plugin, driven by keys and read from its screen."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pynvim

from tests.support.machine import REPOSITORY, eventually

PLUGIN = REPOSITORY / "editors" / "neovim"
BIN = Path(sys.executable).parent
_READ_SCREEN = """
vim.cmd("redraw!")
local rows = {}
for row = 1, vim.o.lines do
  local cells = {}
  for column = 1, vim.o.columns do
    cells[column] = vim.fn.screenstring(row, column)
  end
  rows[row] = table.concat(cells)
end
return rows
"""
# Answers menus and prompts from a queue, as a picker plugin would replace them.
_SCRIPTED_USER = """
_G.replies, _G.told = {}, {}
vim.lsp.config("pmb", { init_options = { firstStart = false } })
vim.notify = function(message) table.insert(told, message) end
vim.ui.input = function(options, answer)
  local typed = table.remove(replies, 1)
  answer(typed == "<CR>" and options.default or typed)
end
vim.fn.confirm = function(question)
  table.insert(told, question)
  return table.remove(replies, 1) == "Yes" and 1 or 2
end
vim.ui.select = function(items, options, answer)
  local wanted = table.remove(replies, 1)
  _G.menu = vim.tbl_map(options.format_item, items)
  if wanted == "<Esc>" then return answer() end
  for _, item in ipairs(items) do
    if options.format_item(item):find(wanted, 1, true) then return answer(item) end
  end
  error("no choice matches " .. wanted)
end
"""


def sourcing(checkout):
    return f"dofile([[{checkout}/editors/neovim/plugin/pmb.lua]])"


class Neovim:
    def __init__(self, binary, project, *, config=None, path=None, init=None, env=None):
        """`path` is what PATH starts with, and `init` the Lua that loads the plugin."""
        machine = project.machine
        address = machine.folder / f"nvim-{len(machine.clients)}.sock"
        init_file = address.with_suffix(".lua")
        settings = f"vim.g.pmb = vim.json.decode([[{json.dumps(config or {})}]])"
        init_file.write_text("\n".join([_SCRIPTED_USER, settings, init or sourcing(REPOSITORY)]))
        self._process = subprocess.Popen(
            [shutil.which(binary), "-u", init_file, "-i", "NONE", "-n", "--headless", "--listen", address],
            cwd=project.root,
            env=machine.env
            | {"PATH": path or f"{BIN}:{machine.env['PATH']}", "SHELL": "/bin/bash"}
            | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        machine.clients.append(self)
        eventually(address.exists)
        self.nvim = pynvim.attach("socket", path=str(address))
        eventually(lambda: self.nvim.vvars["vim_did_enter"])
        self.nvim.command("set columns=200 lines=40 cmdheight=5")

    def close(self):
        self.nvim.close()
        self._process.terminate()
        self._process.wait()

    def open(self, path):
        self.nvim.command(f"edit {path}")
        self.nvim.command("setlocal number numberwidth=4")
        eventually(lambda: self.nvim.exec_lua("return #vim.lsp.get_clients({ name = 'pmb', bufnr = 0 })"))

    def do(self, keys, *replies, line=None):
        self.nvim.exec_lua("replies = ...", list(replies))
        if line is not None:
            self.nvim.current.window.cursor = (line + 1, 0)
        self.nvim.feedkeys(self.nvim.replace_termcodes(keys), "tx")
        eventually(lambda: self.nvim.exec_lua("return #replies == 0"))

    def screen(self):
        return [row.rstrip() for row in self.nvim.exec_lua(_READ_SCREEN)]

    def told(self):
        return self.nvim.exec_lua("return told")

    def answer_to(self, keys, *replies, line=None):
        """The message that these keys bring."""
        before = len(self.told()) + replies.count("Yes")
        self.do(keys, *replies, line=line)
        return eventually(lambda: self.told()[before:])[0].removeprefix("pmb: ")

    def menu(self):
        """The choices that were offered last."""
        return self.nvim.exec_lua("return menu")

    def lenses(self):
        """Each lens with its line from 0. A lens is drawn above its line."""
        found, waiting = [], []
        for row in self.screen():
            waiting += [title.strip(" |") for title in re.findall("[💡📌][^💡📌]*", row)]
            if number := re.match(r" *(\d+)( |$)", row):
                found += [(int(number[1]) - 1, title) for title in waiting]
                waiting = []
        return found

    def wait_for_lenses(self, condition):
        return eventually(lambda: condition(lenses := self.lenses()) and [lenses])[0]

    def hover(self, line, character):
        self.nvim.current.window.cursor = (line + 1, character)
        self.do("K")
        [popup] = eventually(
            lambda: [each for each in self.nvim.windows if each.api.get_config()["relative"]]
        )
        text = "\n".join(popup.buffer[:])
        popup.api.close(True)
        return text

    def shows(self, *lenses):
        return self.wait_for_lenses(lambda seen: seen == list(lenses)) == list(lenses)

    def text(self):
        return "\n".join(self.nvim.current.buffer[:])

    def wait_for_text(self, words):
        return eventually(lambda: words in (text := self.text()) and text)

    def status(self):
        return self.nvim.exec_lua("return require('pmb').status()")

    def rewrite(self, text):
        """In the buffer that opens for it."""
        eventually(lambda: self.nvim.current.buffer.options["buftype"] == "acwrite")
        return self.answer_to(f"ggcG{text}<Esc>:wq<CR>")
