package cli

import (
	"errors"
	"io"

	"github.com/spf13/pflag"

	"github.com/helm-reshape/helm-reshape/internal/engine"
	"github.com/helm-reshape/helm-reshape/internal/report/explain"
)

type explainCommand struct {
	diff   bool
	format string
}

// NewExplain returns the explain command.
func NewExplain() Review { return &explainCommand{} }

func (*explainCommand) About() string {
	return `Show each workload before and after it is reshaped, then every change with its
reason and the setting that turns it off.`
}

func (c *explainCommand) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&c.diff, "diff", false, "add a unified diff")
	addOutputFlag(flags, &c.format)
}

func (c *explainCommand) Run(inputs [][]byte, options engine.Options, out io.Writer) error {
	if c.diff && c.format == "github" {
		return errors.New("annotations cannot hold a diff\n  drop --diff or -o github")
	}
	before, pass, refusal := engine.Compare(inputs, options)
	if err := whole(refusal); err != nil {
		return err
	}
	explanation := explain.New(before, pass)
	if c.diff {
		explanation.Diff = explain.Diff(pass.Release)
	}
	if err := write(out, c.format, explanation); err != nil || refusal == nil {
		return err
	}
	return ErrReported
}
