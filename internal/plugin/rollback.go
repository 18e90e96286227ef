package plugin

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
)

func newRollbackCommand() *cobra.Command {
	const short = "Roll a release back, with no downtime if a kind changes"
	return wrapping("rollback", &cobra.Command{
		Use:     "rollback NAME [REVISION]",
		Short:   short,
		Long:    short + "." + handoverHelp,
		Example: "  helm reshape rollback web",
	}, rollback)
}

func rollback(ctx context.Context, in *invocation) error {
	if err := in.expectArguments(1, 2, "NAME [REVISION]"); err != nil {
		return err
	}
	revision := 0
	if given := in.args.Positional[1:]; len(given) > 0 {
		var err error
		if revision, err = strconv.Atoi(given[0]); err != nil || revision < 0 {
			return fmt.Errorf("%q is not a revision; `helm history %s` lists them", given[0], in.args.Positional[0])
		}
	}
	release, err := in.releaseToHandOver()
	if err != nil {
		return err
	}
	return release.Rollback(ctx, in.args, revision)
}
