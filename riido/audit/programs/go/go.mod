module riido/audit

go 1.22
