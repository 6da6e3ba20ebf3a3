@rem Claude Code starts the MCP server with this on Windows. Its hooks run the script beside it, which installs.
@setlocal
@if not defined PMB_LSP_HOME set "PMB_LSP_HOME=%LOCALAPPDATA%\pmb-lsp"
@set "program=%PMB_LSP_HOME%\bin\pmb-lsp.cmd"
@if exist "%CLAUDE_PLUGIN_DATA%\server\installed" set "program=%CLAUDE_PLUGIN_DATA%\server\Scripts\pmb-lsp.exe"
@for %%p in (pmb-lsp.exe) do @if not "%%~$PATH:p"=="" set "program=%%~$PATH:p"
@"%program%" %*
