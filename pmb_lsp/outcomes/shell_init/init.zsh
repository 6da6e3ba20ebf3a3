# pmb-lsp: reports test, build and lint commands. For ~/.zshrc: eval "$(pmb-lsp shell-init zsh)"

zmodload zsh/datetime

__pmb_preexec() {
  emulate -L zsh
  typeset -g __pmb_line= __pmb_folder=$PWD __pmb_started=$EPOCHREALTIME
  local word starts_command=1
  for word in ${(z)3}; do # the line with its aliases expanded
    if [[ $word == (';'|'&&'|'||'|'|'|'|&'|'&') ]]; then
      starts_command=1
    elif ((starts_command)); then
      starts_command=0
      [[ " @EVERYDAY@ " == *" $word "* ]] || __pmb_line=$3
    fi
  done
}

__pmb_precmd() {
  local exit_code=$?
  emulate -L zsh
  [[ -n ${__pmb_line-} ]] || return 0
  local -i milliseconds=$(((EPOCHREALTIME - __pmb_started) * 1000))
  # Starting the job from a subshell keeps it out of the job table and $!.
  (
    trap '' HUP TSTP
    printf '%s\0' "$__pmb_line" "$__pmb_folder" $exit_code $milliseconds | @LAUNCHER@ shell-init zsh --report &
  ) &>/dev/null
  __pmb_line=
}

autoload -Uz add-zsh-hook
add-zsh-hook preexec __pmb_preexec
add-zsh-hook precmd __pmb_precmd
