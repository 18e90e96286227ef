package handover

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// progress is the user's stderr. On a terminal the status is redrawn below what is written; anywhere else
// each change of status is a plain line.
type progress struct {
	out io.Writer
	// width is 0 if out is no terminal.
	width int

	mutex   sync.Mutex
	status  []string
	drawn   int
	printed time.Time
}

func newProgress(out io.Writer) *progress {
	p := &progress{out: out}
	if file, isFile := out.(*os.File); isFile && os.Getenv("TERM") != "dumb" {
		p.width, _, _ = term.GetSize(int(file.Fd())) // It fails on what is no terminal.
	}
	return p
}

func (p *progress) Write(text []byte) (int, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.erase()
	return p.out.Write(text)
}

func (p *progress) say(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

// show sets the status, a line for each pair. A log gets a few lines a second at most, however many pods there are.
func (p *progress) show(status []string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.width > 0 {
		if p.drawn > 0 && slices.Equal(status, p.status) {
			return
		}
		p.erase()
		for _, line := range status {
			fmt.Fprintln(p.out, line[:min(len(line), p.width-1)])
		}
		p.status, p.drawn = status, len(status)
		return
	}
	if time.Since(p.printed) < time.Second/2 {
		return
	}
	for _, line := range status {
		if !slices.Contains(p.status, line) {
			fmt.Fprintln(p.out, line)
			p.printed = time.Now()
		}
	}
	p.status = status
}

func (p *progress) erase() {
	const upAndClear = "\x1b[A\x1b[2K"
	if p.drawn > 0 {
		fmt.Fprint(p.out, strings.Repeat(upAndClear, p.drawn))
		p.drawn = 0
	}
}
