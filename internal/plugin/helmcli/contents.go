package helmcli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
)

// attachContents gives Helm a path for each flag whose file is in memory. The
// caller calls release once Helm has ended, even after an error.
func attachContents(cmd *exec.Cmd, args Args) (attached Args, release func(), err error) {
	var temporary []string
	release = func() {
		for _, pipe := range cmd.ExtraFiles {
			_ = pipe.Close()
		}
		for _, path := range temporary {
			_ = os.Remove(path)
		}
	}
	args.Flags = slices.Clone(args.Flags)
	for i, flag := range args.Flags {
		if flag.Content == nil {
			continue
		}
		var path string
		if runtime.GOOS == "windows" { // It has no /dev/fd, and each user's TEMP is private.
			path, err = writeTemporary(flag.Content)
			temporary = append(temporary, path)
		} else {
			path, err = inheritPipe(cmd, flag.Content)
		}
		if err != nil {
			return Args{}, release, fmt.Errorf("handing --%s to Helm: %w", flag.Name, err)
		}
		args.Flags[i].Value += filepath.ToSlash(path)
	}
	return args, release, nil
}

// inheritPipe does what a shell does for <(...), so that values, which may be
// decrypted secrets, never reach a disk.
func inheritPipe(cmd *exec.Cmd, content []byte) (string, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return "", err
	}
	go func() {
		_, _ = writer.Write(content) // It fails only if Helm ended without reading.
		_ = writer.Close()
	}()
	cmd.ExtraFiles = append(cmd.ExtraFiles, reader)
	const standardStreams = 3
	return fmt.Sprintf("/dev/fd/%d", standardStreams+len(cmd.ExtraFiles)-1), nil
}

func writeTemporary(content []byte) (string, error) {
	file, err := os.CreateTemp("", "helm-reshape-")
	if err != nil {
		return "", err
	}
	if err := file.Close(); err != nil {
		return file.Name(), err
	}
	return file.Name(), os.WriteFile(file.Name(), content, 0o600)
}
