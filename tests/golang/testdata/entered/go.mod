module entered

go 1.18
