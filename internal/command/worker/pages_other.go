//go:build !linux

package worker

func releaseProgramPages() {}
