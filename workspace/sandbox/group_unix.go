//go:build unix

package sandbox

import (
	"os/exec"
	"syscall"
)

func ownGroup(host *exec.Cmd) {
	host.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
}

func killGroup(host *exec.Cmd) {
	_ = syscall.Kill(-host.Process.Pid, syscall.SIGKILL) // it may be gone already
}
