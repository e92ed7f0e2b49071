# Free Pascal's compiler, a static program without a C library.
# toolchain: Free Pascal
# debian: fp-compiler-3.2.2 fp-units-rtl-3.2.2
# files: $LIB/fpc/3.2.2/ppcx64

compile() {
  /usr/lib/x86_64-linux-gnu/fpc/3.2.2/ppcx64 -n -Fu/usr/lib/x86_64-linux-gnu/fpc/3.2.2/units/x86_64-linux/rtl "$@"
}

train() {
  cat >work.pas <<'END'
{$mode objfpc}{$H+}
uses SysUtils, fgl;
type TCounts = specialize TFPGMap<string, Integer>; TReals = specialize TFPGList<Double>;
var counts: TCounts; i: Integer;
begin
  counts := TCounts.Create;
  for i := 1 to 99 do counts[IntToHex(i * i mod 17, 2)] := i;
  try WriteLn(counts['10'], counts['none']) except on e: Exception do WriteLn(e.ClassName) end
end.
END
  compile -O2 work.pas >/dev/null
  ./work
}

beyond() {
  compile -O4 -gw -Cr -al -s work.pas >/dev/null
  grep -v "$PWD" work.s | cksum
  echo 'begin missing := ; end.' >wrong.pas
  fails compile wrong.pas
}
