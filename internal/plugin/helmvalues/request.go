// Package helmvalues works out the settings that Helm will use for an install
// or an upgrade, since Helm tells a post-renderer none of its values.
package helmvalues

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

const (
	settingsKey = settings.Key
	globalKey   = settings.GlobalKey
)

// ErrSchemaRejectsSettings says that the chart's values have no place for the settings.
var ErrSchemaRejectsSettings = errors.New("the chart's values.schema.json accepts neither reshape nor global.reshape")

// Request is an install, upgrade or template whose inputs have been read.
type Request struct {
	// Args are the user's arguments, fit to be run any number of times: a remote
	// chart is downloaded, what can be read only once is in memory, and the
	// settings are where the chart's schema accepts them.
	Args helmcli.Args

	helm     helmcli.Helm
	stdin    io.Reader
	stderr   io.Writer
	scratch  helmcli.TempDir // Holds charts, never values.
	given    map[string]any
	defaults map[string]any
	imports  bool // The chart imports values from its subcharts.
}

// Read reads the chart and the values that args name. The chart is the last
// positional argument. The caller closes the request.
func Read(ctx context.Context, helm helmcli.Helm, args helmcli.Args, stdin io.Reader, stderr io.Writer) (*Request, error) {
	request := &Request{Args: args, helm: helm, stdin: stdin, stderr: stderr}
	if err := request.read(ctx); err != nil {
		_ = request.Close() // The first failure is the one to report.
		return nil, err
	}
	return request, nil
}

func (r *Request) read(ctx context.Context) error {
	if err := r.captureSources(ctx); err != nil {
		return err
	}
	chart, err := r.loadChart(ctx)
	if err != nil {
		return err
	}
	r.imports = chart.importsValues()
	if r.defaults, err = r.chartDefaults(chart); err != nil {
		return err
	}
	if r.given, err = r.givenValues(); err != nil {
		return err
	}
	if _, hasSettings := r.given[settingsKey]; !hasSettings || chart.accepts(settingsKey) {
		return nil
	}
	if !chart.accepts(globalKey, settingsKey) {
		if r.Args.Bool("skip-schema-validation") {
			return nil
		}
		return fmt.Errorf("%w; pass --skip-schema-validation", ErrSchemaRejectsSettings)
	}
	if err := r.moveSettingsUnderGlobal(); err != nil {
		return err
	}
	r.given, err = r.givenValues()
	return err
}

// Close removes what the request downloaded.
func (r *Request) Close() error { return r.scratch.Remove() }

func (r *Request) scratchDir(name string) (dir string, err error) {
	if r.scratch.Path == "" {
		if r.scratch, err = helmcli.NewTempDir(); err != nil {
			return "", err
		}
	}
	return os.MkdirTemp(r.scratch.Path, name)
}

// Values returns a values tree in which reshape and global.reshape are what the
// chart's templates will see. previous is the revision that an upgrade starts
// from, and nil for an install.
func (r *Request) Values(previous *storage.Record) (map[string]any, error) {
	given, defaults := r.given, r.defaults
	var reused map[string]any
	switch {
	case previous == nil || r.Args.Bool("reset-values"):
	case r.Args.Bool("reuse-values"):
		if path := overruledNull(onlySettings(given), previous.Config); path != nil {
			return nil, fmt.Errorf("null cannot remove %s, as --reuse-values brings it back; use --reset-then-reuse-values", strings.Join(path, "."))
		}
		reused = Stored(previous)
		given, defaults = coalesce(given, previous.Config), reused
	case r.Args.Bool("reset-then-reuse-values"):
		given = coalesce(given, previous.Config)
	case len(given) == 0:
		given = previous.Config
	}
	if r.imports {
		imported, err := r.importedSettings(given, reused)
		if err != nil {
			return nil, err
		}
		defaults = settings.Merge(imported, defaults)
	}
	return coalesce(given, defaults), nil
}

func onlySettings(values map[string]any) map[string]any {
	picked := map[string]any{}
	if own, given := values[settingsKey]; given {
		picked[settingsKey] = own
	}
	if globals, isMap := values[globalKey].(map[string]any); isMap {
		picked[globalKey] = onlySettings(globals)
	}
	return picked
}

// Stored returns the values that a revision was rendered with.
func Stored(revision *storage.Record) map[string]any {
	return coalesce(revision.Config, revision.ChartValues)
}
