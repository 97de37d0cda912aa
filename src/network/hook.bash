# Leads a command to its shim wherever PATH now points, as after a venv is activated.
#
# A DEBUG trap puts the shims that one command names into bash's table of known paths, and takes them out before the
# next. Unlike a function, such an entry changes neither `$!` nor the trace of `set -x`, and yields to the user's own
# functions. The lines before these set __dobara_shims, __dobara_names, __dobara_pythons and __dobara_launchers.
# All of this must run on bash 3.2, and under `set -eu`.

# Gets the script's `$1`, and last its `$_`, which leaves `$_` as it was.
__dobara_before_command() {
    if [[ -n $__dobara_hashed ]]; then
        builtin eval "builtin hash -d -- $__dobara_hashed" || :
        __dobara_hashed=
    fi
    case " $BASH_COMMAND " in
    *" hash "*) ;;
    *"command -"[vV]* | *" type "*) __dobara_hash_real_programs ;;
    " trap "* | " set "* | " shopt "* | *" BASH_XTRACEFD="*) __dobara_yield_to_tracing ;;
    # A variable may hold any command, and "$@" even a question about one.
    ' $'* | ' "$'*) [[ $1 == command || $1 == type || $1 == hash ]] || __dobara_hash_shims any ;;
    @MENTIONS@) __dobara_hash_shims named ;;
    esac
    return 0
}

# Under `set -T`, the user's own trap would run in every function. The other two would print this trap.
__dobara_yield_to_tracing() {
    case " $BASH_COMMAND " in
    " set -"*T* | " set "*functrace* | " shopt "*extdebug*) __dobara_user_traces=1 ;;
    " trap "*" "[Dd][Ee][Bb][Uu][Gg]" "* | " trap "*" "[Rr][Ee][Tt][Uu][Rr][Nn]" "* | *" BASH_XTRACEFD="* | \
        " set -v"* | " set -"[a-z]v* | " set -"[a-z][a-z]v* | " set -o verbose "*)
        [[ -n $__dobara_user_traces ]] || builtin set +T
        builtin trap - DEBUG
        ;;
    esac
}

__dobara_hash_shims() {
    local name names=("${__dobara_names[@]}")
    [[ $1 == named && $BASH_COMMAND != *pip* ]] || names+=("${__dobara_pythons[@]}")
    [[ ${PATH%%:*} == */dobara-shims ]] || names+=("${__dobara_launchers[@]}")
    for name in "${names[@]}"; do
        if [[ $1 == any || " $BASH_COMMAND " == *" $name "* ]]; then
            builtin hash -p "$__dobara_shims/$name" -- "$name" && __dobara_hashed+=" '$name'"
        fi
    done
    return 0
}

# A script may look for other files next to the path that it is told.
__dobara_hash_real_programs() {
    local name folder rest
    for name in "${__dobara_names[@]}"; do
        [[ " $BASH_COMMAND " == *" $name "* ]] || continue
        rest=$PATH:
        while [[ -n $rest ]]; do
            folder=${rest%%:*} rest=${rest#*:}
            if [[ $folder != */dobara-shims && -f ${folder:-.}/$name && -x ${folder:-.}/$name ]]; then
                builtin hash -p "${folder:-.}/$name" -- "$name" && __dobara_hashed+=" '$name'"
                break
            fi
        done
    done
    return 0
}

# Another user's shell, root's included, is left alone. So is one that a debugger or a coverage tool traces.
if [[ -O ${DOBARA_NETWORK_SESSION-} && $- != *[Tv]* ]]; then
    __dobara_hashed= __dobara_user_traces=
    set -T
    trap '{ __dobara_before_command "${1-}" "${_-}"; } 2>/dev/null' DEBUG
fi
