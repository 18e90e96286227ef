package cli

import (
	"errors"
	"io"

	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/report/explain"
)

const aboutExplain = `Show each workload before and after it is reshaped, then every change with its
reason and the setting that turns it off.`

// NewExplain returns the explain command.
func NewExplain() Review {
	flags := NewFlagSet()
	diff, write := flags.Bool("diff", false, "add a unified diff"), AddOutputFlag(flags)
	return Review{aboutExplain, flags, func(input rules.Input, out io.Writer) error {
		if *diff && flags.Lookup("output").Value.String() == "github" {
			return errors.New("annotations cannot hold a diff\n  drop --diff or -o github")
		}
		input.KeepOriginal = true
		result := rules.Run(input)
		refusal := result.Findings.Err()
		if err := ignoreRefusal(refusal); err != nil {
			return err
		}
		explanation := explain.New(result)
		if *diff {
			explanation.Diff = explain.Diff(result.Release)
		}
		if err := write(out, explanation); err != nil || refusal == nil {
			return err
		}
		return ErrReported
	}}
}
