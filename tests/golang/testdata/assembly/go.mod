module assembly

go 1.18
