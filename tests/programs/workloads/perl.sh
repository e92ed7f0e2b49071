# Perl, with exceptions by longjmp, signals, fork, threads and compiled modules.
# toolchain: gcc
# debian: perl
# files: /usr/bin/perl
# moves: 75%
# ci: yes

train() {
  perl - "$TEXT" <<'END'
my $text = do { local $/; <> };
my %count;
for (1 .. 100) { $count{lc $1}++ while $text =~ /(\w+)/g }
printf "%5d %s\n", $count{$_}, $_ for (sort { $count{$b} <=> $count{$a} or $a cmp $b } keys %count)[0 .. 29];
END
}

beyond() {
  perl - "$TEXT" <<'END'
use strict;
use threads;
use List::Util 'reduce';
use POSIX 'strftime';
$| = 1;
my $text = do { local $/; <> };
print $_->join, "\n" for map { threads->create(sub { reduce { ($a * $_[0] + $b) % 1000003 } unpack 'C*', $text }, $_) } 31, 37;
print strftime('%F %T %a', gmtime 1e9), "\n";
(my $changed = substr $text, 0, 900) =~ s/\b(\w)(\w*?)(?<!e)s\b/\U$1\E@{[scalar reverse $2]}/g;
print $changed =~ tr/a-y/b-z/r, unpack('H*', pack 'nNw d> U', 1, 2, 300, 0.1, 0x263a), "\n";
print '(a(b)c)' =~ /^(\((?:[^()]|(?1))*\))$/ ? "balanced\n" : "unbalanced\n";
eval { my @sorted = sort { die {code => 7} } 1, 2 };
print "caught $@->{code}\n", eval('sub { my $n = shift; $n ** 0.5 }')->(2), "\n";
local $SIG{USR1} = sub { print "signalled\n" };
kill USR1 => $$;
my $child = fork // die "fork: $!";
exit 3 unless $child;
waitpid $child, 0;
print 'the child gave ', $? >> 8, "\n";
END
}
