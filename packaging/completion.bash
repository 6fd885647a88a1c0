# shellcheck shell=bash
# Bash completion for phyctl. Commands, options and choices come from its own --help.

_phyctl_commands() {
    sed -n '/^ Commands:/,/^$/s/^  \([a-z][a-z-]*\).*/\1/p' <<<"$1"
}

# Prints each long option, as "--json" or "--effort=fast|deep".
_phyctl_options() {
    sed -n 's/^  \(-., \|    \)\(--[a-z][^ ]*\).*/\2/p' <<<"$1"
}

# Prints the words of the first argument that is a choice, as in "[off|urgent|all]".
_phyctl_choices() {
    local word='([a-z0-9-]+|[A-Z]{4}[A-Z0-9-]*)' # a short capital, as in "N|most", is no choice
    grep -Eom 1 "(^| \\[?|=)$word(\\|$word)+" <<<"$1" | tr -s '[=| ' '\n'
}

_phyctl() {
    local program=$1 current=$2 previous=$3 help word command='' words
    program=${program/#\~\//$HOME/}
    # Bash makes three words of "--effort=deep".
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}

    help=$(LC_ALL=C "$program" --help 2>/dev/null) || return
    words=$(_phyctl_commands "$help")
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ $'\n'$words$'\n' == *$'\n'"$word"$'\n'* ]]; then
            command=$word
            help=$(LC_ALL=C "$program" "$command" --help 2>/dev/null) || return
            break
        fi
    done

    local options with_value
    options=$(_phyctl_options "$help")
    if [[ $previous == --?* ]] && with_value=$(grep -F -- "$previous=" <<<"$options"); then
        words=$(_phyctl_choices "$with_value")
    elif [[ $current == -* ]]; then
        words=$(grep -o '^--[a-z0-9-]*' <<<"$options")
    elif [[ -n $command ]]; then
        words=$(_phyctl_choices "$(sed -n '1s/--[^ ]* [^ ]*//g;1p' <<<"$help")")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

# Where that finds nothing, Bash completes file names.
complete -o default -F _phyctl phyctl
