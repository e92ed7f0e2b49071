# perl.pl train|eval ROUNDS: prints a checksum of each round's results.
use strict;
use warnings;

my $state = 1;
sub rnd { $state = ($state * 1103515245 + 12345) % 2147483648; return ($state >> 8) % $_[0] }
sub word { join '', map { chr(97 + rnd(26)) } 0 .. 2 + rnd(5) }

package Tally {
    sub new { my ($class, %fields) = @_; return bless { count => 0, items => [], %fields }, $class }
    sub add { my ($self, $item) = @_; $self->{count}++; push @{ $self->{items} }, $item; return $self }
    sub total { my $sum = 0; $sum += $_ for @{ $_[0]{items} }; return $sum }
}

# Parses a web server's log, and reports on it.
sub train {
    my (%paths, @report);
    for my $n (1 .. 60) {
        my $line = sprintf '10.0.%d.%d [%02d:%02d] "%s /%s/%s?id=%d" %d', rnd(4), rnd(256), rnd(24), rnd(60),
            (qw(GET POST PUT))[ rnd(3) ], chr(97 + rnd(9)), word(), $n, rnd(9000);
        my ($host, $verb, $path, $size) = $line =~ /^([\d.]+) \[.*?\] "(GET|POST|PUT) (\S+)" (\d+)$/ or die "no match: $line";
        $path =~ s/\?.*//;
        my (undef, $top) = split m{/}, $path;
        ($paths{$top} //= Tally->new(name => uc $top))->add($size);
        eval { die { code => $size } if $size % 7 == 0; 1 } or push @report, "error $@->{code}";
        push @report, unpack('H*', pack 'C4', split /\./, $host) . lc($verb) . substr $path, -3 if index($path, 'e') >= 0;
    }
    for my $key (sort { $paths{$b}->total <=> $paths{$a}->total or $a cmp $b } keys %paths) {
        push @report, sprintf '%-4s %.2f', $paths{$key}{name}, $paths{$key}->total / $paths{$key}{count};
    }
    my $filter = eval 'sub { my $text = shift; $text =~ tr/a-m/n-z/; length($text) > ' . rnd(12) . ' }';
    return join "\n", grep { $filter->($_) } @report;
}

sub dump_value {
    my ($value) = @_;
    return '[' . join(',', map { dump_value($_) } @$value) . ']' if ref $value eq 'ARRAY';
    return '{' . join(',', map { "$_:" . dump_value($value->{$_}) } sort keys %$value) . '}' if ref $value;
    return $value =~ /^\d+$/ ? $value : qq("$value");
}

# Reads a configuration file, and fills in templates from it.
sub evaluate {
    my $text = join '', map { '[' . word() . "]\n" . join '', map { word() . ' = ' . (rnd(2) ? rnd(500) : word() . ', ' . word()) . " # note\n" } 1 .. 6 } 1 .. 6;
    my (%config, $section, @out);
    my $numbers = Tally->new;
    for my $line (split /\n/, $text) {
        $line =~ s/\s*#.*$//;
        if ($line =~ /^\[(\w+)\]/) { $section = $config{$1} ||= {}; next }
        my ($key, $value) = $line =~ /(\w+)\s*=\s*(.*)/;
        $section->{$key} = $value =~ /,/ ? [ reverse split /,\s*/, $value ] : $value;
        $numbers->add($value) unless ref $section->{$key};
    }
    for my $name (sort keys %config) {
        my @keys = sort { length $a <=> length $b || $a cmp $b } keys %{ $config{$name} };
        my $template = ucfirst($name) . ": <$keys[0]> and <$keys[-1]>, not <missing>";
        $template =~ s/<(\w+)>/exists $config{$name}{$1} ? dump_value($config{$name}{$1}) : '-' x 3/ge;
        push @out, $template;
        delete $config{$name}{ shift @keys };
    }
    push @out, eval(join ' + ', map { "$_ * 1.5" } @{ $numbers->{items} }) // 0;
    return join ';', @out, $numbers->total, dump_value(\%config);
}

my ($input, $rounds) = @ARGV;
my $work = $input eq 'train' ? \&train : \&evaluate;
printf "%d %d\n", $_, unpack '%32C*', $work->() for 1 .. $rounds;
