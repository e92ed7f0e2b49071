module plugin

go 1.18
