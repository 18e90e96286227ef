package handover

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"io"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

// A rollback's overlap ends with the manifest that it stands in for, so that a kill loses nothing.
const originalComment = "# helm-reshape original: "

func withOriginal(overlap []byte, original string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(writer, original) // A buffer cannot fail.
	_ = writer.Close()
	return strings.TrimSuffix(string(overlap), "\n") + "\n---\n" + originalComment + base64.StdEncoding.EncodeToString(packed.Bytes()) + "\n"
}

// originalOf returns the manifest that an overlap stands in for, and any other manifest as it is.
func originalOf(manifest string) (original string, found bool) {
	_, encoded, found := strings.Cut(manifest, "\n"+originalComment)
	if !found {
		return manifest, false
	}
	reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
	if err != nil {
		return manifest, false
	}
	unpacked, err := io.ReadAll(reader)
	if err != nil {
		return manifest, false
	}
	return string(unpacked), true
}

// restoreOriginal gives a rollback's target its own manifest back.
func (r *Release) restoreOriginal(ctx context.Context, target int) error {
	return r.rewrite(ctx, target, func(stored *storage.Record) error {
		original, found := originalOf(stored.Manifest)
		if !found {
			return errUnchanged
		}
		stored.Manifest = original
		return nil
	})
}
