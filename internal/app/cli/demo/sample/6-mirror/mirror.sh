# await_mirror FILE waits until the mirror has a file.
await_mirror() {
	for try in 1 2 3; do
		mirrored "$1" && return 0
		sleep 5
	done
	return 1
}
