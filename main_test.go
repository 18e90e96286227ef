package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/helm-reshape/helm-reshape/internal/kubetest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"helm-reshape": main, "helm-reshape-reading": mainReading})
}

// mainReading is main with its first argument as stdin. A shell would do, but on Windows it rewrites arguments.
func mainReading() {
	var err error
	if os.Stdin, err = os.Open(os.Args[1]); err != nil {
		panic(err)
	}
	os.Args = os.Args[1:]
	main()
}

// TestScenarios runs each folder of testdata. Its README lists the commands.
func TestScenarios(t *testing.T) {
	scripts, err := filepath.Glob("testdata/*/*.txtar")
	if err != nil || len(scripts) == 0 {
		t.Fatalf("no scenarios: %v", err)
	}
	testscript.Run(t, testscript.Params{
		Files: scripts,
		Setup: func(env *testscript.Env) error {
			env.Values[seenPaths{}] = map[string]bool{}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"reshape": reshape, "fails": fails, "field": field, "objects": objects, "selects": selects,
		},
	})
}

// execFilter runs the real command on a file, and returns its exit status.
func execFilter(ts *testscript.TestScript, args []string) int {
	err := ts.Exec("helm-reshape-reading", args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	ts.Check(err)
	return 0
}

func reshape(ts *testscript.TestScript, _ bool, args []string) {
	once := args[0] == "-once"
	if once {
		args = args[1:]
	}
	if status := execFilter(ts, args); status != 0 {
		ts.Fatalf("exit status %d", status)
	}
	output, warnings := ts.ReadFile("stdout"), ts.ReadFile("stderr")
	ts.Check(os.WriteFile(ts.MkAbs("out.yaml"), []byte(output), 0o600))
	rememberPaths(ts, args[0], "out.yaml")
	if !once {
		if status := execFilter(ts, append([]string{"out.yaml"}, args[1:]...)); status != 0 || ts.ReadFile("stdout") != output {
			ts.Fatalf("a second pass changed the output, or failed")
		}
	}
	_, _ = ts.Stdout().Write([]byte(output))
	_, _ = ts.Stderr().Write([]byte(warnings))
}

func fails(ts *testscript.TestScript, _ bool, args []string) {
	if status := execFilter(ts, args[1:]); strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
	if output := ts.ReadFile("stdout"); strings.Contains(ts.ReadFile(args[1]), "\nkind: ResourceList\n") {
		ts.Check(os.WriteFile(ts.MkAbs("out.yaml"), []byte(output), 0o600))
	} else if output != "" {
		ts.Fatalf("a failure printed to stdout")
	}
}

func output(ts *testscript.TestScript) []kubetest.Object {
	all, err := kubetest.Decode([]byte(ts.ReadFile("out.yaml")))
	ts.Check(err)
	return all
}

func object(ts *testscript.TestScript, name string) kubetest.Object {
	found, ok := kubetest.Find(output(ts), name)
	if !ok {
		ts.Fatalf("the output has no %s", name)
	}
	return found
}

func objects(ts *testscript.TestScript, _ bool, want []string) {
	var got []string
	for _, o := range output(ts) {
		got = append(got, o.String())
	}
	if !slices.Equal(got, want) {
		ts.Fatalf("the output has %v", got)
	}
}

func selects(ts *testscript.TestScript, neg bool, args []string) {
	if object(ts, args[0]).Selects(object(ts, args[1])) == neg {
		ts.Fatalf("got the opposite")
	}
}
