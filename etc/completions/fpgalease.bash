# shellcheck shell=bash
# Completion for fpgalease. Commands and flags are read from its --help, so they are always its own.

# _fpgalease_terms HEADING [COMMAND…]: the first column of that part of the help.
_fpgalease_terms() {
	"$program" "${@:2}" --help 2>/dev/null |
		sed -nE "/^($1):\$/,/^\$/s/^  ([^ ]+( [^ ]+)?).*/\\1/p"
}

# _fpgalease_known FIELD: its values in the status.
_fpgalease_known() {
	"$program" "${config[@]}" --json status 2>/dev/null |
		grep -oE "\"$1\": ?\"[A-Za-z0-9_.+:/-]+\"" | cut -d '"' -f 4 | sort -u
}

# _fpgalease_values FLAG PLACEHOLDER
_fpgalease_values() {
	case $1:$2 in
	*:FILE) compgen -f -- "$current" ;;
	*:DIR) compgen -d -- "$current" ;;
	*:NAME) compgen -u -- "$current" ;;
	*:IP | *:IP...) _fpgalease_known ip ;;
	*:TYPE) _fpgalease_known type ;;
	*:TYPE=*) _fpgalease_known type | sed 's/$/=/' ;;
	--board:* | *:BOARD) _fpgalease_known id ;;
	--container:*) _fpgalease_known container ;;
	*:FORMAT) _fpgalease_terms Formats export ;;
	*:[a-z]*) echo "$2" ;;
	esac
}

_fpgalease_placeholder() {
	_fpgalease_terms 'Flags|With any command' "${command[@]}" | sed -n "s/^${1//[^a-z-]/} //p"
}

_fpgalease() {
	# Split afresh, since bash breaks words at the = of a flag and the : of a board's id.
	local line=${COMP_LINE:0:COMP_POINT} words=() command=() config=() offers=()
	read -ra words <<<"$line"
	[[ $line == *[[:space:]] ]] && words+=("")
	local program=${words[0]/#\~/$HOME} current=${words[-1]} word flag='' placeholder='' rest=''
	local names ended='' operands=0
	names=$(_fpgalease_terms Commands)

	for word in "${words[@]:1:${#words[@]}-2}"; do
		if [ -n "$placeholder" ]; then
			[ "$flag" = --config ] && config=(--config "${word/#\~/$HOME}")
			placeholder=
		elif [[ -z $ended && $word == -- ]]; then
			ended=yes
		elif [[ -z $ended && $word == --* ]]; then
			[[ $word == --config=* ]] && config=("$word")
			[[ $word == *=* ]] || flag=$word placeholder=$(_fpgalease_placeholder "$word")
		elif [[ ${#command[@]} = 0 || $'\n'$names == *$'\n'"${command[*]} "* ]]; then
			command+=("$word")
		else
			operands=$((operands + 1))
			[[ ${command[0]} == run || ${command[0]} == enter ]] && ended=yes
		fi
	done
	if [[ -z $placeholder$ended && $current == --*=* ]]; then
		flag=${current%%=*} current=${current#*=}
		placeholder=$(_fpgalease_placeholder "$flag")
	fi

	if [ -n "$placeholder" ]; then
		rest=$(_fpgalease_values "$flag" "$placeholder")
	elif [[ -z $ended && $current == -* ]]; then
		rest=$(_fpgalease_terms 'Flags|With any command' "${command[@]}" | cut -d ' ' -f 1)
	elif [ ${#command[@]} = 0 ]; then
		rest=$(cut -d ' ' -f 1 <<<"$names" | uniq)
	elif [[ $'\n'$names == *$'\n'"${command[*]} "* ]]; then
		rest=$(grep "^${command[*]} " <<<"$names" | cut -d ' ' -f 2)
	elif [[ ${command[0]} == run || ${command[0]} == enter ]]; then
		placeholder=FILE
		rest=$(compgen "$([ $operands = 0 ] && echo -c || echo -f)" -- "$current")
	else
		placeholder=$("$program" "${command[@]}" --help 2>/dev/null |
			sed -nE '1s/^Usage: [a-z -]+ ([A-Z.]+)( .*)?$/\1/p')
		rest=$(_fpgalease_values '' "$placeholder")
	fi

	# Not compgen -W, which would expand what it is given.
	mapfile -t offers <<<"$rest"
	COMPREPLY=()
	for word in "${offers[@]}"; do
		[[ -n $word && $word == "$current"* ]] &&
			COMPREPLY+=("${word#"${current%"${current##*[:=]}"}"}")
	done
	case $placeholder in
	FILE | DIR) compopt -o filenames 2>/dev/null ;;
	TYPE=*) compopt -o nospace 2>/dev/null ;;
	esac
	return 0
}

complete -F _fpgalease fpgalease
