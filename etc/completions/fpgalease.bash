# shellcheck shell=bash
# Completion for fpgalease.

# _fpgalease_syntax [COMMAND…]: sets these for what may follow those words.
#   flags    each flag, with what to offer for its value, or '' if it takes none
#   names    the words that can continue the command's name
#   operand  what to offer for a word that is not a flag
_fpgalease_syntax() {
	names=() operand=nothing
	# The build fills this in from src/commands/table/commands.py.
	: @TABLE@
}

# _fpgalease_known FIELD: its values in the status.
_fpgalease_known() {
	"$program" "${config[@]}" --json status 2>/dev/null |
		grep -oE "\"$1\": ?\"[A-Za-z0-9_.+:/-]+\"" | cut -d '"' -f 4 | sort -u
}

# _fpgalease_values OFFER: prints the values of that kind, one a line.
_fpgalease_values() {
	case $1 in
	file) compgen -f -- "$current" ;;
	directory) compgen -d -- "$current" ;;
	user) compgen -u -- "$current" ;;
	program) compgen -c -- "$current" ;;
	request) _fpgalease_known type | sed 's/$/=/' ;;
	id | container | ip | type) _fpgalease_known "$1" ;;
	"words "*) tr ' ' '\n' <<<"${1#words }" ;;
	esac
}

_fpgalease() {
	# Split the line again, since bash breaks words at the = of a flag and the : of a board's id.
	local line=${COMP_LINE:0:COMP_POINT} words=() command=() config=() values=() names
	read -ra words <<<"$line"
	[[ $line == *[[:space:]] ]] && words+=("")
	local program=${words[0]/#\~/$HOME} current=${words[-1]} word flag='' offer='' ended='' operand
	local -A flags=()
	_fpgalease_syntax

	for word in "${words[@]:1:${#words[@]}-2}"; do
		if [ -n "$offer" ]; then
			[ "$flag" = --config ] && config=(--config "${word/#\~/$HOME}")
			offer=
		elif [[ -z $ended && $word == -- ]]; then
			ended=yes
		elif [[ -z $ended && $word == --* ]]; then
			[[ $word == --config=* ]] && config=("$word")
			flag=$word offer=${flags[$word]-}
		elif [ ${#names[@]} != 0 ]; then
			command+=("$word")
			_fpgalease_syntax "${command[@]}"
		elif [ "$operand" = program ]; then
			ended=yes operand=file
		fi
	done

	if [ -n "$offer" ]; then
		: # The current word is the value of the flag before it.
	elif [[ -z $ended && $current == --*=* ]]; then
		offer=${flags[${current%%=*}]-} current=${current#*=}
	elif [[ -z $ended && $current == -* ]]; then
		offer="words ${!flags[*]}"
	elif [ ${#names[@]} != 0 ]; then
		offer="words ${names[*]}"
	else
		offer=$operand
	fi

	# Not compgen -W, which would expand what it is given.
	mapfile -t values < <(_fpgalease_values "$offer")
	COMPREPLY=()
	for word in "${values[@]}"; do
		# bash replaces only what follows the word's last : or =.
		[[ $word == "$current"* ]] && COMPREPLY+=("${word#"${current%"${current##*[:=]}"}"}")
	done
	case $offer in
	file | directory | program) compopt -o filenames 2>/dev/null ;;
	request) compopt -o nospace 2>/dev/null ;;
	esac
	return 0
}

complete -F _fpgalease fpgalease
