# A VHDL simulator in Ada, which compiles designs to machine code in memory, and Ada's runtime.
# toolchain: GNAT
# debian: ghdl-mcode
# files: /usr/bin/ghdl-mcode $LIB/libgnat-12.so

train() {
  cat >counter.vhd <<'END'
library ieee; use ieee.std_logic_1164.all, ieee.numeric_std.all;
entity counter is generic (limit : natural := 1000000); end;
architecture test of counter is
  signal clock : std_logic := '0';
  signal value : unsigned(15 downto 0) := x"0001";
  signal ticks : natural := 0;
begin
  clock <= not clock after 5 ns when now < 100 us;
  process (clock) begin
    if rising_edge(clock) then
      value <= resize(value * 75, 16) + 74;
      ticks <= ticks + 1;
      assert ticks mod 2000 /= 0 report integer'image(to_integer(value)) severity note;
      assert ticks < limit report "too far" severity failure;
    end if;
  end process;
end;
END
  ghdl-mcode -c counter.vhd -r counter
}

beyond() {
  fails ghdl-mcode -c --std=08 counter.vhd -r counter -glimit=500 --vcd=waves --vcd-nodate
  cksum waves
  ghdl-mcode fmt counter.vhd
  fails ghdl-mcode --synth counter.vhd -e counter
  echo 'entity is wrong' >wrong.vhd
  fails ghdl-mcode -s wrong.vhd
}
