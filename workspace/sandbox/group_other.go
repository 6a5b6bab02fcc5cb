//go:build !unix

package sandbox

import "os/exec"

func ownGroup(*exec.Cmd) {}

// killGroup reaches only the process itself: there are no groups here.
func killGroup(host *exec.Cmd) {
	_ = host.Process.Kill() // it may be gone already
}
