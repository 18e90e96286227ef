package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

var errValuesOnStdin = errors.New("-f - cannot work, as stdin holds the manifests\n  give the values file's path")

// readManifests reads at most a byte past the limit, which is enough for the refusal.
func readManifests(in io.Reader) ([]byte, error) {
	if file, ok := in.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return nil, errors.New("stdin is a terminal, and should hold manifests\n  pipe `helm template` into it, or see --help")
	}
	size, known := regularFileSize(in)
	if !known {
		size = 1 << 20 // untouched memory is free, and most releases fit
	}
	buffer := bytes.NewBuffer(make([]byte, 0, min(size, yamldoc.MaxBytes)+2*bytes.MinRead))
	if _, err := buffer.ReadFrom(io.LimitReader(in, yamldoc.MaxBytes+1)); err != nil {
		return nil, fmt.Errorf("reading manifests: %w", err)
	}
	return buffer.Bytes(), nil
}

func regularFileSize(stream any) (size int64, isFile bool) {
	if file, ok := stream.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size(), true
		}
	}
	return 0, false
}
