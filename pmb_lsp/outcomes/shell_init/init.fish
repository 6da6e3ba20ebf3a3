# pmb-lsp: reports test, build and lint commands. For config.fish: pmb-lsp shell-init fish | source

function __pmb_preexec --on-event fish_preexec
    set -g __pmb_folder $PWD
end

function __pmb_postexec --on-event fish_postexec
    set -l exit_code $status
    set -q __pmb_folder; or return 0 # the line that loaded this script
    set -l unquoted (string replace -ra -- '"[^"]*"|\'[^\']*\'|\d*>&\d' '' $argv[1])
    for program in (string match -rag -- '(?:^|[;&|])\s*(?:(?:and|or)\s+)?([^\s;&|]+)' $unquoted)
        if not contains -- $program @EVERYDAY@
            # sh starts the job, which keeps it out of the job table and $last_pid.
            printf '%s\0' $argv[1] $__pmb_folder $exit_code $CMD_DURATION |
                command sh -c 'trap "" HUP TSTP; exec 3<&0; "$0" shell-init fish --report <&3 3<&- &' \
                    @LAUNCHER@ &>/dev/null
            return 0
        end
    end
end
