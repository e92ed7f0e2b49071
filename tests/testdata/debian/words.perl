# Counts the words of standard input. With `all`, also uses exceptions, signals, fork and compiled modules.
use strict;
use warnings;
$| = 1;
my $text = do { local $/; <STDIN> };
my %count;
$count{lc $1}++ while $text =~ /(\w+)/g;
my @ranked = sort { $count{$b} <=> $count{$a} or $a cmp $b } keys %count;
printf "%5d %s\n", $count{$_}, $_ for @ranked[0 .. 29];
exit unless $ARGV[0] eq 'all';

require List::Util;
require POSIX;
print List::Util::reduce(sub { ($::a * 31 + $::b) % 1000003 }, map { unpack '%32C*', $_ } @ranked), "\n";
print POSIX::strftime('%F %T %a', gmtime 1e9), "\n";
(my $changed = substr $text, 0, 900) =~ s/\b(\w)(\w*?)(?<!e)s\b/\U$1\E@{[scalar reverse $2]}/g;
print $changed =~ tr/a-y/b-z/r, unpack('H*', pack 'nNw d> U', 1, 2, 300, 0.1, 0x263a), "\n";
print '(a(b)c)' =~ /^(\((?:[^()]|(?1))*\))$/ ? "balanced\n" : "unbalanced\n";
eval { my @sorted = sort { die {code => 7} } 1, 2 };
print "caught $@->{code}\n";
print eval('sub { my $n = shift; $n ** 0.5 }')->(2), "\n";
local $SIG{USR1} = sub { print "signalled\n" };
kill USR1 => $$;
my $child = fork // die "fork: $!";
exit 3 unless $child;
waitpid $child, 0;
print 'the child gave ', $? >> 8, "\n";
