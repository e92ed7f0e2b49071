module emptied

go 1.18
