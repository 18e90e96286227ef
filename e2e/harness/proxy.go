//go:build e2e

package harness

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"k8s.io/client-go/rest"

	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

// Proxy stands on loopback between a command and the API server, and sees each of its writes.
type Proxy struct {
	// Kubeconfig is the path of a file that leads to the proxy.
	Kubeconfig string
	// Before, if set, is called with each write before it is passed on.
	Before func(write string)

	upstream *httputil.ReverseProxy
	mutex    sync.Mutex // Held for the whole of a write, so that none follows the fatal one.
	writes   []string
	fatal    func(writes []string) bool
	victim   *Process
	dead     bool
}

// Proxy starts a proxy that lasts as long as the test.
func (ns *Namespace) Proxy() *Proxy {
	ns.t.Helper()
	target, err := url.Parse(ns.Config.Host)
	check(ns.t, err)
	transport, err := rest.TransportFor(ns.Config)
	check(ns.t, err)
	quiet := log.New(io.Discard, "", 0)
	p := &Proxy{upstream: &httputil.ReverseProxy{Transport: transport, FlushInterval: -1, ErrorLog: quiet, Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }}}
	server := httptest.NewUnstartedServer(p)
	server.EnableHTTP2, server.Config.ErrorLog = true, quiet
	server.StartTLS()
	ns.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	port := server.URL[strings.LastIndex(server.URL, ":")+1:]
	files := map[string]string{"kubeconfig": fmt.Sprintf(kubeconfigFormat, port, ns.Config.BearerToken)}
	p.Kubeconfig = filepath.Join(WriteFiles(ns.t, ns.t.TempDir(), files), "kubeconfig")
	return p
}

// Run runs a command through the proxy. Once fatal accepts the writes so far, such as "POST daemonsets", it
// kills the command and its children: the last write has been stored, and they have not heard so.
func (p *Proxy) Run(command Command, fatal func(writes []string) bool, args ...string) (result Result, writes []string) {
	command.t.Helper()
	p.mutex.Lock()
	process := command.WithEnv("KUBECONFIG=" + p.Kubeconfig).Start(args...)
	p.writes, p.fatal, p.victim, p.dead = nil, fatal, process, false
	p.mutex.Unlock()
	result = process.Wait()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return result, slices.Clone(p.writes)
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		p.upstream.ServeHTTP(w, r)
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	switch {
	case p.dead:
		panic(http.ErrAbortHandler)
	case r.URL.Query().Get("fieldManager") == storage.RenewManager: // These come by the clock, and change nothing.
		p.upstream.ServeHTTP(w, r)
		return
	}
	_, object, _ := strings.Cut(r.URL.Path, "/namespaces/")
	write := r.Method + " " + path.Join(strings.Split(object, "/")[1:]...)
	if p.Before != nil {
		p.Before(write)
	}
	if p.writes = append(p.writes, write); !p.fatal(p.writes) {
		p.upstream.ServeHTTP(w, r)
		return
	}
	p.upstream.ServeHTTP(httptest.NewRecorder(), r)
	p.victim.Signal(syscall.SIGKILL)
	p.dead = true
	panic(http.ErrAbortHandler)
}
