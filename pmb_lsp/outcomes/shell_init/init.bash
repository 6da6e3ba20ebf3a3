# pmb-lsp: reports test, build and lint commands. For ~/.bashrc: eval "$(pmb-lsp shell-init bash)"
#
# Bash has no hook that gives the command line, and history may lack it. So a DEBUG trap notes each
# command as it starts, and history supplies the operators between them only where the two agree.

# It expands to nothing in a child shell that inherits PROMPT_COMMAND.
__pmb_hook='${__pmb_hook+__pmb_prompt}'

__pmb_now() {
  if [[ -n ${EPOCHREALTIME-} ]]; then
    __pmb_ms=$((${EPOCHREALTIME//[!0-9]/} / 1000))
  else
    __pmb_ms=$((SECONDS * 1000))
  fi
}

# The numbers of commands run and of history entries. Bash tells them from 4.4 on.
__pmb_read_counters() {
  local escapes='\# \!,${HISTCMD-}' # each alone is wrong in some version of bash
  __pmb_counters=
  ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 404)) || __pmb_counters=${escapes@P}
}

__pmb_has_new_entry() {
  __pmb_read_counters
  local old=$__pmb_old_counters new=$__pmb_counters
  [[ -n $old && ${old% *} != "${new% *}" && ${old#* } != "${new#* }" ]]
}

# Whether the command about to run is the prompt's rather than the user's. At the prompt's first, $? and
# PIPESTATUS are still the user's, and are kept.
__pmb_is_prompts() {
  ((__pmb_count == 0)) || [[ -z $__pmb_status ]] || return 0
  __pmb_read_counters
  [[ -z $__pmb_old_counters || ${__pmb_old_counters% *} != "${__pmb_counters% *}" ]] || return 0
  local IFS=';' step=${BASH_COMMAND//[[:blank:]]/}
  local prompt="${PROMPT_COMMAND[*]-};"
  prompt=${prompt//[[:blank:]]/}
  if [[ $prompt == "$step"[![:alnum:]_]* ]]; then
    local spaces=${2//[0-9]/}
    __pmb_status=$1 __pmb_last_status=${2##*[!0-9]}
    __pmb_extra_children=$((__pmb_children - ${#spaces} - 1))
  else
    [[ $step == "$__pmb_hook" || ($__pmb_count == 0 && $prompt == *[![:alnum:]_]"$step"[![:alnum:]_]*) ]]
  fi
}

# The DEBUG trap. It takes $?, PIPESTATUS and $_, and fails for what an earlier trap should not see.
__pmb_step() {
  __pmb_before=$1
  # Inside another tool's function it would see only some commands; in key bindings, none are the user's.
  [[ ${#FUNCNAME[@]} == 1 && -z ${COMP_LINE-}${READLINE_POINT-} ]] || return 0
  __pmb_trapped=1
  local step=$BASH_COMMAND
  if ((__pmb_count > 50)) || __pmb_is_prompts "$1" "$2"; then # a long loop should not be slowed
    [[ $step != "$__pmb_hook" ]]
    return
  fi
  __pmb_status='' __pmb_children=0
  if ((__pmb_count == 0)); then
    __pmb_now
    __pmb_started=$__pmb_ms
  elif (($1 != 0)); then
    __pmb_stumbled=1
  fi
  if ((__pmb_count++ < 50)); then
    __pmb_steps+=("$step")
    [[ " @EVERYDAY@ " == *" ${step%% *} "* ]] || __pmb_wanted=1
  fi
}

__pmb_restore_status() { return "$__pmb_before"; }

__pmb_set_trap() {
  local earlier
  earlier=$(trap -p DEBUG)
  eval "set -- $earlier"
  earlier=${3-}
  [[ $earlier != 'if __pmb_step '* ]] || return 0
  # shellcheck disable=SC2064 # the earlier trap is meant to be expanded now
  trap 'if __pmb_step "$?" "${PIPESTATUS[*]-}" "$_"; then __pmb_restore_status "$_" && : "$_"
'"${earlier:-: \"\$_\"}"'
fi' DEBUG
}

# The DEBUG trap misses a subshell, but its process is one more than the last command needed. This trap
# counts processes in a redirection, since any command in it would set off the DEBUG trap.
__pmb_count_children() {
  __pmb_children=0
  [[ -n $(trap -p CHLD) ]] || trap '{ __pmb_nothing() { :; }; } 2>&$((__pmb_children++, 2))' CHLD
}

__pmb_last_entry() {
  local entry
  entry=$(HISTTIMEFORMAT='' builtin history 1)
  entry=${entry#*[0-9][ *] }
  printf %s "$entry"
}

# Runs in the background, and prints the report of a line whose commands the trap saw.
__pmb_describe_steps() {
  local entry rest step between='' line='' status=$__pmb_status
  entry=$(__pmb_last_entry)
  rest=${entry//[[:blank:]]/}
  for step in "${__pmb_steps[@]}"; do
    line+="${line:+; }$step"
    step=${step//[[:blank:]]/}
    if [[ $rest == *"$step"* ]]; then
      between+=${rest%%"$step"*} rest=${rest#*"$step"}
    else
      entry=
    fi
  done
  # After `check &`, `! check` or `check || (other)`, the status is not the last command's own.
  if [[ ${!-} != "$__pmb_job" || $status != "$__pmb_last_status" || (-n $entry && $rest == *[\(]*) ]]; then
    status=
  elif [[ -z $entry || -z $__pmb_is_new ]] && ((__pmb_children == 0 || __pmb_extra_children > 0)); then
    status= # history cannot rule out a subshell
  elif [[ -n $entry && -z $__pmb_stumbled && $between$rest != *[!\&\|\;]* ]]; then
    line=$entry
  fi
  __pmb_now
  printf '%s\0' "$line" "$__pmb_folder" "$status" "$((__pmb_ms - __pmb_started))"
}

# The same for a line that the trap missed: one in parentheses, or one before the trap was set.
__pmb_describe_entry() {
  local entry status=${__pmb_status:-${__bp_last_ret_value-${STARSHIP_CMD_STATUS-}}}
  entry=$(__pmb_last_entry)
  [[ $entry == *[\;\&\|]* || " @EVERYDAY@ " != *" ${entry%% *} "* ]] || return
  printf '%s\0' "$entry" "$__pmb_folder" "$status" '' | __pmb_send
}

__pmb_send() { @LAUNCHER@ shell-init bash --report; }

__pmb_prompt() {
  local status=$?
  # Starting the job from a subshell keeps it out of the job table and $!.
  if [[ -n $__pmb_wanted ]] && ((__pmb_count <= 50)); then
    __pmb_is_new='' __pmb_children=0
    ! __pmb_has_new_entry || __pmb_is_new=1
    (:) # counted, unless another trap has taken the place of ours
    (trap '' HUP TSTP && __pmb_describe_steps | __pmb_send &) &>/dev/null
  elif ((__pmb_count == 0)) && __pmb_has_new_entry; then
    (trap '' HUP TSTP && __pmb_describe_entry &) &>/dev/null
  fi
  if [[ -z $__pmb_trapped && ${#FUNCNAME[@]} == 1 ]]; then
    __pmb_set_trap
  elif [[ -z $__pmb_trapped ]]; then
    __pmb_add_hook # another tool now calls this from a function, which hides the trap that must be kept
  fi
  __pmb_reset
  __pmb_read_counters
  __pmb_old_counters=$__pmb_counters
  return "$status"
}
declare -ft __pmb_prompt __pmb_set_trap

__pmb_reset() {
  __pmb_steps=() __pmb_count=0 __pmb_wanted='' __pmb_stumbled='' __pmb_status='' __pmb_old_counters=''
  __pmb_extra_children=0 __pmb_trapped='' __pmb_folder=$PWD __pmb_job=${!-}
}

# Last, so that the others still find $? and PIPESTATUS as the user's command left them.
__pmb_add_hook() {
  [[ ${PROMPT_COMMAND[*]-} == *"$__pmb_hook"* ]] || PROMPT_COMMAND+=${PROMPT_COMMAND:+$'\n'}$__pmb_hook
}

if [[ $- == *i* ]]; then
  __pmb_reset
  __pmb_count_children
  __pmb_add_hook
fi
