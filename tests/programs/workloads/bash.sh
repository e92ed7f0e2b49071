# The shell, which also runs this script.
# toolchain: gcc
# debian: bash
# files: /bin/bash
# moves: 75%
# ci: yes

train() {
  local -A count
  while read -ra words; do
    for word in "${words[@]}"; do
      if [[ ${word,,} =~ [a-z]+ ]]; then count[$BASH_REMATCH]=$((${count[$BASH_REMATCH]:-0} + 1)); fi
    done
  done <"$TEXT"
  for word in "${!count[@]}"; do printf '%5d %s\n' "${count[$word]}" "$word"; done | sort -rn | sed -n 1,30p
}

beyond() {
  bash -O extglob <<'END'
fibonacci() { if (($1 < 2)); then REPLY=$1; else fibonacci $(($1 - 1)); local a=$REPLY; fibonacci $(($1 - 2)); ((REPLY += a)); fi; }
fibonacci 16; echo "$REPLY" {a..c}{01..03} $((16#ff ** 2 >> 3))
for word in license copy 'a b' 42; do
  case $word in +([0-9])) echo number ;; *\ *) printf '%q\n' "$word" ;;& *) echo "${word^^} ${word//[aeiou]/_} ${#word}" ;; esac
done
trap 'echo signalled' USR1; kill -USR1 $$
(: $((1 / 0))) 2>/dev/null || echo "recovered from status $?"
eval 'if then' 2>/dev/null || echo "a syntax error gives $?"
(exit 7) & wait $!; echo "the job gave $?"
mapfile -t lines < <(declare -f fibonacci); printf '%s\n' "${lines[@]}"
END
}
