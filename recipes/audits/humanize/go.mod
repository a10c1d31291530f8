module example.com/humanize-audit

go 1.21

require github.com/dustin/go-humanize v1.1.0
