package twice

func Double(n int) int {
	return n
}
