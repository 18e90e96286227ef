package helmcli

import (
	"slices"
	"strings"
	"testing"
)

func TestArgumentsReachHelmWithTheSameMeaning(t *testing.T) {
	for _, test := range []struct{ command, given, want string }{
		{"install", "web ./chart --wait --set a=b", "--wait --set=a=b -- web ./chart"},
		{"install", "--version 1.0 web --dry-run ./chart", "--version=1.0 --dry-run -- web ./chart"},
		{"install", "--server-side web ./chart", "--server-side -- web ./chart"},
		{"upgrade", "--server-side auto web ./chart", "--server-side=auto -- web ./chart"},
		{"upgrade", "-if a.yaml -fb.yaml -f=c.yaml -f - -nshop", "--install --values=a.yaml --values=b.yaml --values=c.yaml --values=- --namespace=shop --"},
		{"upgrade", "-v 6 web -v=7 --vmodule a=1 ./chart", "--v=6 --v=7 --vmodule=a=1 -- web ./chart"},
		{"install", "--post-renderer edit --post-renderer=", "--post-renderer=edit --"},
		{"upgrade", "-i=false", "--install=false --"},
		{"install", `--values a,"b,c" --values=`, `--values=a --values="b,c" --`},
		{"install", "--post-renderer-args --set=x=y --description --wait", "--post-renderer-args=--set=x=y --description=--wait --"},
		{"install", "--newer-switch web -- -chart", "--newer-switch -- web -chart"},
	} {
		args, err := ParseArgs(test.command, strings.Fields(test.given))
		if got := strings.Join(args.words(), " "); err != nil || got != test.command+" "+test.want {
			t.Errorf("%s: got %q (%v), want %q", test.given, got, err, test.want)
		}
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	for given, want := range map[string]string{
		"web --set": "flag needs an argument: --set",
		"-iz":       "unknown shorthand flag: 'z' in -iz",
		`-f "a`:     "invalid argument",
	} {
		if _, err := ParseArgs("upgrade", strings.Fields(given)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", given, err, want)
		}
	}
}

func TestDryRun(t *testing.T) {
	for given, want := range map[string]bool{
		"": false, "--dry-run": true, "--dry-run=server": true, "--dry-run=client": true, "--dry-run=true": true,
		"--dry-run=none": false, "--dry-run --dry-run=false": false, "--dry-run=": false,
		"--dry-run=False": false, "--dry-run=0": false, "--dry-run=f": false, "--dry-run=1": true, "--dry-run=TRUE": true,
	} {
		if args, _ := ParseArgs("upgrade", strings.Fields(given)); args.DryRun() != want {
			t.Errorf("%q: want %t", given, want)
		}
	}
}

func TestEditsLeaveTheOriginal(t *testing.T) {
	args, _ := ParseArgs("install", []string{"--wait", "--atomic", "--force"})
	before := args.words()
	first := args.With("timeout", "1s")
	args.With("timeout", "2s")
	args.Without("wait")
	args.Only("force")
	if !slices.Equal(args.words(), before) || first.Value("timeout") != "1s" {
		t.Errorf("got %q and %q", args.words(), first.words())
	}
}

func TestCommandIsFoundAsHelmFindsIt(t *testing.T) {
	for given, want := range map[string]string{
		"upgrade web --wait":                "upgrade: web --wait",
		"--debug -n install upgrade web":    "upgrade: --debug -n install web",
		"-nshop --kube-context=a test web":  "test: -nshop --kube-context=a web",
		"--newer-flag value template chart": "template: --newer-flag value chart",
		"-n shop -- upgrade":                ": -n shop -- upgrade",
	} {
		if command, rest := CutCommand(strings.Fields(given)); command+": "+strings.Join(rest, " ") != want {
			t.Errorf("%s: got %s and %q", given, command, rest)
		}
	}
}
