module riido/facts

go 1.25
