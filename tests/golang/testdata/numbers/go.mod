module numbers

go 1.18
