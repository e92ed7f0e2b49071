# A shell that is linked statically with glibc.
# toolchain: gcc
# debian: zsh-static
# files: /bin/zsh-static

train() {
  zsh-static -fc 'typeset -A count; repeat 5 for word in ${=${(L)"$(<$1)"}//[^a-z]/ }; ((count[$word]++)); print $count[the] $#count' - "$TEXT"
}

beyond() {
  zsh-static -f <<'END'
setopt extendedglob
trap 'print signalled' USR1; kill -USR1 $$
{ eval 'print $((1 / 0))' 2>/dev/null } always { print recovered }
print ${(oj:,:)${(s: :):-grün words to sort}/(#m)o?/${(U)MATCH}} $((2.0 ** 0.5)) $(print /usr/share/common-licenses/GPL-<2->(:t))
(exit 7) & wait $!; print $?
END
}
