package handover

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

// standInHooks is the only value of a stand-in chart. Values reach Helm through a pipe, where there are any, and a hook may be a Secret.
const standInHooks = "helm-reshape/handover-hooks"

// standIn turns the arguments of a rollback into those of an upgrade to a chart, written to dir, that renders
// only the target's rollback hooks. Helm's rollback takes no post-renderer, so it could apply an overlap only
// from a stored revision, and those must stay as they are.
func standIn(dir string, target revision, args helmcli.Args) (helmcli.Args, error) {
	hooks := release.ReadStored([]byte(strings.Join(target.Hooks, "\n"+separator)+"\n"), target.namespace)
	for _, hook := range hooks.Parsed() {
		var events []string
		for event := range strings.SplitSeq(strings.ToLower(hook.Hook), ",") {
			if when, isRollback := strings.CutSuffix(strings.TrimSpace(event), "-rollback"); isRollback {
				events = append(events, when+"-rollback", when+"-upgrade")
			}
		}
		if events == nil {
			hooks.Remove(hook)
		} else {
			hook.Node.Ensure("metadata", "annotations").Set(release.HookAnnotation, strings.Join(events, ","))
		}
	}
	rendered, err := asJSON(hooks.Bytes(0))

	args = args.With("reset-values", "true").With("disable-openapi-validation", "true")
	args.Command, args.Positional = "upgrade", []string{target.Name, dir}
	args.Flags = append(args.Flags, helmcli.Flag{Name: "set-file", Value: standInHooks + "=", Content: append(rendered, '\n')})
	return args, errors.Join(err,
		os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte("{apiVersion: v2, name: rollback, version: 0.0.0}\n"), 0o600),
		os.Mkdir(filepath.Join(dir, "templates"), 0o700),
		os.WriteFile(filepath.Join(dir, "templates", "hooks.yaml"), fmt.Appendf(nil, "{{ index .Values %q }}", standInHooks), 0o600))
}

// asJSON respells each document that can be read. Helm 4 encodes a post-renderer's output again, which can
// change a block scalar, and a rollback must restore every value exactly.
func asJSON(manifests []byte) ([]byte, error) {
	stream, _ := yamldoc.Split(manifests)
	stream.Parse(yamldoc.All)
	var out []byte
	for i, text := range stream.Texts() {
		root := stream.Documents[i].Root()
		if !root.Exists() {
			out = slices.Concat(out, []byte("\n"+separator), text)
			continue
		}
		data, err := root.MarshalJSON()
		if err != nil {
			return nil, err
		}
		out = append(out, "\n"+separator...)
		for _, char := range string(data) {
			if char <= 0xffff && !unicode.IsPrint(char) { // YAML forbids some that JSON allows.
				out = fmt.Appendf(out, `\u%04x`, char)
			} else {
				out = append(out, string(char)...)
			}
		}
	}
	return append(out, '\n'), nil
}
